"""The example workflows under `act`. test_action.py runs this file with only loopback."""

import json
import os
import shutil
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from speedstats.cli.main import main
from speedstats.results import store
from tests.forges import project, servers
from tests.forges.github import REPO, STRANGER, TOKEN
from tests.forges.runner import Runner
from tests.repositories import BENCH, commit, git
from tests.running import ROOT, wait_for

SPEED, POST = ((ROOT / "examples" / name).read_text() for name in ("speed.yml", "speed-post.yml"))
ACCEPTED = {"name": "speed-accepted"}


class OnGitHub:
    def __init__(self, github):
        self.github, self.env = github, github.env
        github.tokens[TOKEN] = "github-actions[bot]"
        self.push, self.comments, self.states = github.push, github.own, github.states

    def accept(self):
        self.github.label(ACCEPTED["name"])


class OnGitea:
    def __init__(self, gitea):
        self.gitea = gitea
        self.env = {"GITHUB_API_URL": f"{gitea.url}/api/v1", "GITHUB_TOKEN": gitea.tokens["bot"]}
        gitea.ask("acme", "POST", "/user/repos", name="net", private=True)
        self.ask("PUT", "/collaborators/bot", permission="admin")

    def ask(self, method, path, **data):
        return self.gitea.ask("acme", method, f"/repos/{REPO}{path}", **data)

    def push(self, sha):
        login = f"//acme:{self.gitea.tokens['acme']}@"
        git("push", "-q", f"{self.gitea.url}/{REPO}.git".replace("//", login), "main", "topic")
        # Gitea handles a push in the background.
        wait_for(lambda: not self.ask("GET", "")["empty"])
        if not self.ask("GET", "/pulls"):
            self.ask("POST", "/pulls", title="Topic", head="topic", base="main")
        wait_for(lambda: self.ask("GET", "/pulls/1")["head"]["sha"] == sha)
        return self.ask("GET", "/pulls/1")

    def comments(self):
        return [each["body"] for each in self.ask("GET", "/issues/1/comments")]

    def states(self, sha, context="speedstats"):
        found = sorted(self.ask("GET", f"/statuses/{sha}"), key=lambda each: each["id"])
        return [each["status"] for each in found if each["context"] == context]

    def accept(self):
        label = self.ask("POST", "/labels", color="#cccccc", **ACCEPTED)
        self.ask("POST", "/issues/1/labels", labels=[label["id"]])


@pytest.fixture(params=["github", "gitea"])
def forge(request):
    if request.param == "github":
        yield OnGitHub(request.getfixturevalue("github"))
    else:
        with servers.gitea("acme", "bot") as gitea:
            yield OnGitea(gitea)


@pytest.fixture(scope="module")
def shared_runner(tmp_path_factory):
    return Runner(tmp_path_factory.mktemp("runner"))


@pytest.fixture
def runner(shared_runner, in_tmp, monkeypatch):
    """Only speedstats' own environment is kept from one test to the next."""
    os.mkdir("checkout")
    monkeypatch.chdir("checkout")
    for each in (*shared_runner.artifacts.iterdir(), *shared_runner.cache.glob("*-targets-*")):
        shutil.rmtree(each)
    return shared_runner


@pytest.fixture
def started(runner):
    project.start()
    git("update-ref", "refs/remotes/origin/main", "main")


def pushed(pull, action="synchronize", **more):
    return {"action": action, "number": pull["number"], "pull_request": pull, **more}


def shown(body):
    return body.partition("<!-- earlier -->")[0]


def changed(workflow, change):
    document = yaml.safe_load(workflow.replace("\non:", '\n"on":'))
    change(document["jobs"]["speed"])
    return json.dumps(document, indent=1)


def with_matrix(job):
    job["strategy"] = {"fail-fast": False, "matrix": {"suite": ["main", "mild"]}}
    job["steps"][-1]["with"] = {"arguments": "--suite ${{ matrix.suite }}"}


def test_the_life_of_a_pull_request(forge, runner, in_tmp):
    def push(sha, action="synchronize", workflow=SPEED, **variables):
        event = pushed(forge.push(sha), action)
        return runner.run("pull_request", event, forge.env, workflow, **variables)

    git("init", "-qb", "main")
    commit({"model.py": "SECONDS = 0.2"})
    git("update-ref", "refs/remotes/origin/main", "main")
    git("checkout", "-qb", "topic")

    # The first pull request adds the workload, the configuration and the workflow.
    commit({"bench.py": BENCH})
    assert CliRunner().invoke(main, ["init", "--github", "bench.py:f"]).exit_code == 0
    written = Path(".github/workflows/speed.yml").read_text()
    first = commit({"speedstats.toml": project.CONFIG, ".github/workflows/speed.yml": written})
    assert push(first, "opened", written).passed and forge.states(first) == ["pending", "success"]
    (body,) = forge.comments()
    result = store.load(runner.artifacts / "speedstats/speedstats/result.json")
    assert "✔️" in body and result.candidate.revision.commit == first and result.cases
    saved = sorted(runner.cache.iterdir())

    # A slowdown fails. pip cannot run, so speedstats comes from the cache, as the baseline does.
    run = push(slow := project.taking(0.8), PIP_CONSTRAINT=in_tmp / "missing")
    (body,) = forge.comments()
    assert not run.passed and forge.states(slow) == ["pending", "failure"] and "❌" in shown(body)
    assert run.log.count("Building git:") == 1 and sorted(runner.cache.iterdir()) == saved

    # The label accepts it without measuring.
    forge.accept()
    event = pushed(forge.push(slow), "labeled", label=ACCEPTED)
    run = runner.run("pull_request", event, forge.env, SPEED)
    assert run.passed and not run.ran("Compare")
    assert forge.states(slow) == ["pending", "failure", "success"]

    # Its fix passes.
    assert push(fixed := project.taking(0.2)).passed
    (body,) = forge.comments()
    assert forge.states(fixed) == ["pending", "success"] and "❌" not in shown(body)

    # A failed installation takes that pass away.
    (empty := in_tmp / "empty").mkdir()
    run = push(broken := project.taking(0.9), PIP_FIND_LINKS=empty, CACHE=empty)
    (body,) = forge.comments()
    assert not run.passed and "No matching distribution" in run.log and not run.ran("Compare")
    assert forge.states(broken) == ["pending", "error"]
    assert "No verdict" in body and "✔️" not in shown(body) and slow in body

    # Each leg of a matrix has its own status, comment and artifact.
    assert not push(broken, workflow=changed(SPEED, with_matrix)).passed
    assert forge.states(broken, "speedstats/main") == ["pending", "failure"]
    assert forge.states(broken, "speedstats/mild") == ["pending", "success"]
    assert len(forge.comments()) == 3 and forge.comments()[0] == body
    assert len(list(runner.artifacts.glob("speedstats-*/*/result.json"))) == 2


def test_a_draft_and_an_unrelated_label_start_nothing(github, runner, started):
    pull = github.push(project.taking(0.8))
    label = {"label": {"name": "bug"}}
    for event in (pushed(pull | {"draft": True}), pushed(pull, "labeled", **label)):
        run = runner.run("pull_request", event, github.env, SPEED)
        assert run.passed and not run.ran("") and not github.requests


def test_only_a_push_shares_a_concurrency_group_with_a_measurement(github, runner, in_tmp):
    """`act` cancels no run, but it can evaluate the group."""
    concurrency = yaml.safe_load(SPEED)["concurrency"]
    job = {"runs-on": "ubuntu-latest", "steps": [{"run": f"echo '{concurrency['group']}' >> $OUT"}]}
    workflow, out = yaml.safe_dump({"on": "pull_request", "jobs": {"a": job}}), in_tmp / "out"
    for run_id, action in enumerate(("opened", "synchronize", "labeled", "unlabeled"), 1):
        event = pushed(github.push("a" * 40), action)
        runner.run("pull_request", event, github.env, workflow, GITHUB_RUN_ID=run_id, OUT=out)
    opened, *others = out.read_text().splitlines()
    assert [each == opened for each in others] == [True, False, False]
    assert concurrency["cancel-in-progress"]


def test_two_comparisons_are_posted_together_for_dependabot_too(github, runner, started):
    def run(arguments):
        def with_two(job):
            first = {"title": "Itself", "arguments": arguments, "post": "false"}
            last = job["steps"].pop()
            job["steps"] += [last | {"with": first}, last | {"with": {"title": "Against main"}}]

        workflow = changed(SPEED, with_two)
        return runner.run("pull_request", event, github.env, workflow, actor="dependabot[bot]")

    event = pushed(github.push(sha := project.taking(0.8)), "ready_for_review")
    assert not run("--baseline .").passed and github.states(sha) == ["pending", "failure"]
    (body,) = github.own()
    assert "### ❌ Against main" in body and "### ✔️ Itself" in body

    event = pushed(github.push(sha := project.taking(0.2)))
    assert "results are incomplete" in run("--no-such-option").log
    assert github.states(sha) == ["error", "pending", "error"]


def test_a_fork_is_measured_posted_accepted_and_queued(github, runner, started):
    def post(**variables):
        run = {"event": "pull_request", "conclusion": "success", "head_branch": "topic", "id": 1}
        run |= {"head_sha": pull["head"]["sha"], "head_repository": pull["head"]["repo"]}
        event = {"workflow_run": run, "repository": pull["base"]["repo"]}
        return runner.run("workflow_run", event, github.env, POST, **variables)

    def named(job):
        job["steps"][-1]["with"] = {"name": "cpu/1"}

    speed, context = changed(SPEED, named), "speedstats/cpu/1"
    pull = github.push(sha := project.taking(0.8), author=STRANGER, fork=True)
    run = runner.run("pull_request", pushed(pull), github.env, speed)
    assert run.passed and "slower" in run.log and not github.requests
    assert post(PIP_COMPILE="0").passed and "❌" in github.own()[0]
    assert github.states(sha, f"{context} (advisory)") == ["success"]
    assert github.states(sha, context) == []

    github.label(ACCEPTED["name"])
    event = pushed(pull, "labeled", label=ACCEPTED)
    assert not runner.run("pull_request", event, github.env, speed).ran("")
    assert runner.run("pull_request_target", event, github.env, POST, PIP_COMPILE="0").passed
    assert github.states(sha, context) == ["success"]

    base, queued = git("rev-parse", "main"), commit({"merged": ""})
    ref = f"refs/heads/gh-readonly-queue/main/pr-1-{base}"
    event = {"merge_group": {"head_sha": queued, "base_sha": base, "head_ref": ref}}
    run = runner.run("merge_group", event, github.env, speed)
    assert run.passed and "slower" in run.log
    assert github.states(queued, context) == ["pending", "success"]

    # The next push cannot be posted. A job that holds secrets uses no cache, so pip fails.
    pull = github.push(sha := project.taking(0.9))
    assert not post(PIP_CONSTRAINT="missing").passed and "No verdict" in github.own()[0]
    assert github.states(sha, f"{context} (advisory)") == ["error"]
