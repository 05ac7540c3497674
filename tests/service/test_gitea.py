"""From a real forge's webhook to a real measurement and back."""

import os

import pytest

from tests.forges import servers
from tests.forges.bot import SECRET, TRUSTING, Bot
from tests.forges.github import REPO
from tests.repositories import commit, git
from tests.running import wait_for

MODEL = """
    import torch
    class Net(torch.nn.Linear):
        def __init__(self):
            super().__init__(256, 256)
        def forward(self, x):
            return [super(Net, self).forward(x) for _ in range(%d)][-1]
"""
CONFIG = """
    suite = "main"
    [suites.main]
    tolerance = "50%"
    budget = "3m"
    matrix = { workload = "model.py:Net", input_shape = "64x256", device = "cpu" }
"""


@pytest.mark.frameworks
def test_a_slowdown_fails_and_its_fix_turns_the_same_comment(in_tmp, monkeypatch):
    os.mkdir("clone")
    monkeypatch.chdir("clone")
    with servers.gitea("acme", "bot") as gitea:

        def ask(method, path, **data):
            return gitea.ask("acme", method, f"/repos/{REPO}{path}", **data)

        def seen(sha, state):
            """The one comment, once that commit has that status."""

            def status():
                return ask("GET", f"/commits/{sha}/status")["state"]

            wait_for(lambda: status() not in ("", "pending"), 600, every_s=2)
            bot.settle()
            (comment,) = ask("GET", "/issues/1/comments")
            assert status() == state, comment["body"]
            return comment, [label["name"] for label in ask("GET", "/issues/1/labels")]

        def push(files):
            sha = commit(files)
            git("push", "-q", f"{gitea.url}/{REPO}.git".replace("//", f"//acme:{token}@"), "HEAD")
            return sha

        token = gitea.tokens["acme"]
        gitea.ask("acme", "POST", "/user/repos", name="net", private=True)
        ask("PUT", "/collaborators/bot", permission="admin")
        git("init", "-qb", "main")
        push({"model.py": MODEL % 20, "speedstats.toml": CONFIG})
        git("checkout", "-qb", "topic")
        slow = push({"model.py": MODEL % 200})
        automerge, accepted = (
            ask("POST", "/labels", name=name, color="#cccccc")["id"]
            for name in ("automerge", "speed-accepted")
        )
        env = {"GITHUB_API_URL": f"{gitea.url}/api/v1", "GITHUB_TOKEN": gitea.tokens["bot"]}
        with Bot(in_tmp, env, *TRUSTING) as bot:
            hook = {"url": f"{bot.url}/webhook", "content_type": "json", "secret": SECRET}
            ask("POST", "/hooks", type="gitea", active=True, events=["pull_request"], config=hook)
            ask("POST", "/pulls", title="Slow", head="topic", base="main", labels=[automerge])
            first, labels = seen(slow, "failure")
            assert "**❌ Action needed.**" in first["body"] and "PyTorch" in first["body"]
            assert labels == [] and "automerge was removed" in first["body"]

            ask("POST", "/issues/1/labels", labels=[accepted])
            wait_for(lambda: ask("GET", f"/commits/{slow}/status")["state"] == "success")

            second, labels = seen(push({"model.py": MODEL % 2}), "success")
            assert second["id"] == first["id"] and "**✔️ No action needed.**" in second["body"]
            assert labels == [] and slow in second["body"].partition("Earlier pushes")[2]

            ask("POST", "/issues/1/comments", body="/speedstats run none")
            wait_for(lambda: "There is no suite" in ask("GET", "/issues/1/comments")[0]["body"])
