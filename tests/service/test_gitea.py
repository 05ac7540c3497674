"""From a real forge's webhook to a real measurement and back."""

import os
import uuid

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
            assert "**❌" in first["body"] and "PyTorch" in first["body"]
            assert labels == [] and "automerge was removed" in first["body"]

            ask("POST", "/issues/1/labels", labels=[accepted])
            wait_for(lambda: ask("GET", f"/commits/{slow}/status")["state"] == "success")

            second, labels = seen(push({"model.py": MODEL % 2}), "success")
            assert second["id"] == first["id"] and "**✔️" in second["body"]
            assert labels == [] and slow in second["body"].partition("Earlier pushes")[2]

            ask("POST", "/issues/1/comments", body="/speedstats run none")
            wait_for(lambda: "There is no suite" in ask("GET", "/issues/1/comments")[0]["body"])


def test_a_draft_a_reaction_a_bot_and_missed_pushes(in_tmp, monkeypatch):
    """The base branch has no configuration, so a job that may run ends at once."""
    os.mkdir("clone")
    monkeypatch.chdir("clone")
    with servers.gitea("acme", "bot", "renovate", "former") as gitea:

        def ask(method, path, user="acme", **data):
            return gitea.ask(user, method, f"/repos/{REPO}{path}", **data)

        def push(branch, *options, user="acme"):
            commit({"text": uuid.uuid4().hex})  # Gitea lists a push's commits, and order matters.
            sha = commit({"text": uuid.uuid4().hex})
            url = f"{gitea.url}/{REPO}.git".replace("//", f"//{user}:{gitea.tokens[user]}@")
            git("push", "-q", *options, url, f"HEAD:refs/heads/{branch}")
            return sha

        def has_state(sha, state):
            return any((job["sha"], job["state"]) == (sha, state) for job in bot.jobs())

        def pushes(number):
            timeline = ask("GET", f"/issues/{number}/timeline")
            return str([event["body"] for event in timeline if event["type"] == "pull_push"])

        gitea.ask("acme", "POST", "/user/repos", name="net")
        ask("PUT", "/collaborators/bot", permission="admin")
        git("init", "-qb", "main")
        push("main")
        env = {"GITHUB_API_URL": f"{gitea.url}/api/v1", "GITHUB_TOKEN": gitea.tokens["bot"]}
        with Bot(in_tmp, env, *TRUSTING, "--trust-bot=renovate") as bot:
            hook = {"url": f"{bot.url}/webhook", "content_type": "json", "secret": SECRET}
            hook = ask(
                "POST", "/hooks", type="gitea", active=True, events=["pull_request"], config=hook
            )
            sha = push("one")
            ask("POST", "/pulls", title="WIP: One", head="one", base="main")
            wait_for(lambda: has_state(sha, "draft") and bot.settle())
            assert ask("GET", f"/commits/{sha}/status")["state"] == "pending"
            assert ask("GET", "/issues/1/comments") == []
            ask("PATCH", "/pulls/1", title="One")
            wait_for(lambda: has_state(sha, "done"))

            command = ask("POST", "/issues/1/comments", body="/speedstats cancel")
            (reaction,) = wait_for(
                lambda: ask("GET", f"/issues/comments/{command['id']}/reactions")
            )
            assert reaction["content"] == "+1"

            sha = push("two")
            ask("PUT", "/collaborators/renovate", permission="read")
            ask("POST", "/pulls", "renovate", title="Two", head="two", base="main")
            wait_for(lambda: has_state(sha, "done") and bot.settle())

            ask("DELETE", f"/hooks/{hook['id']}")
            bot.kill()
            plain = push("one")
            git("reset", "-q", "--hard", "HEAD~3")
            forced = push("two", "--force")
            push("three")
            ask("POST", "/pulls", title="Three", head="three", base="main")
            ask("PUT", "/collaborators/former", permission="write")
            doubtful = push("three", user="former")
            wait_for(lambda: plain in pushes(1) and forced in pushes(2) and doubtful in pushes(3))
            ask("DELETE", "/collaborators/former")
            bot.start()
            wait_for(lambda: sum(job["kind"] == "missed" for job in bot.jobs()) == 3)
            bot.settle()
            assert has_state(plain, "done") and has_state(forced, "done")
            assert has_state(doubtful, "held")
