"""action.yml and the example workflows."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.forges import project
from tests.forges.downloads import programs
from tests.forges.github import REPO, STRANGER
from tests.repositories import git
from tests.running import ROOT

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())


def test_they_pass_actionlint_and_zizmor(in_tmp):
    git("init", "-q")
    shutil.copytree(ROOT / "examples", ".github/workflows")
    shutil.copy(ROOT / ".github/workflows/test.yml", ".github/workflows")
    shutil.copy(ROOT / "action.yml", ".")
    tools = programs("actionlint", "zizmor")
    subprocess.run([tools / "zizmor", "--offline", "."], check=True)
    for file in Path(".github/workflows").iterdir():  # So that its inputs are checked too.
        file.write_text(re.sub("OWNER/speedstats@0+", "./", file.read_text()))
    subprocess.run([tools / "actionlint"], check=True)


@pytest.fixture(scope="module")
def runner_temp(tmp_path_factory):
    return tmp_path_factory.mktemp("runner")


@pytest.fixture
def job(github, runner_temp, in_tmp, monkeypatch):
    """Runs the action's own steps, as a runner would."""
    os.mkdir("checkout")
    monkeypatch.chdir("checkout")
    project.start()
    git("update-ref", "refs/remotes/origin/main", "main")
    shutil.rmtree(runner_temp / "speedstats-results", ignore_errors=True)
    token = os.environ["GITHUB_TOKEN"]
    monkeypatch.delenv("GITHUB_TOKEN")

    def run(name, event, **given):
        inputs = {key: each["default"] for key, each in ACTION["inputs"].items()}
        inputs |= {"token": token, "python": sys.executable, **given}
        (in_tmp / "event").write_text(json.dumps(event))
        env = {f"GITHUB_{n}": str(in_tmp / n) for n in ("OUTPUT", "STEP_SUMMARY")}
        env |= {"GITHUB_EVENT_NAME": name, "GITHUB_EVENT_PATH": str(in_tmp / "event")}
        env |= {"GITHUB_REPOSITORY": REPO, "GITHUB_ACTION_PATH": str(ROOT), "GITHUB_ACTOR": "x"}
        env |= {"RUNNER_TEMP": str(runner_temp), "SPEEDSTATS_CACHE": str(in_tmp / "cache")}
        for step in ACTION["runs"]["steps"]:
            condition = re.fullmatch(r"inputs\.(\S+) == '(.*)'", step.get("if", ""))
            if condition and inputs[condition[1]] != condition[2]:
                continue
            own = {k: inputs[re.search(r"inputs\.(\S+)", v)[1]] for k, v in step["env"].items()}
            if status := subprocess.call(["bash", "-ec", step["run"]], env=os.environ | env | own):
                return status
        return 0

    return run


def test_it_enforces_the_default_gate_and_posts_two_comparisons_together(job, github):
    event = {"pull_request": github.push(sha := project.taking(0.8))}
    assert job("pull_request", event, title="Itself", arguments="--baseline .", post="false") == 0
    assert job("pull_request", event, title="Against main") == 1
    (body,) = github.own()
    assert "### ❌ Against main" in body and "### ✔️ Itself" in body
    assert github.states(sha) == ["failure"]


def test_a_fork_measures_in_one_job_and_another_posts(job, github, runner_temp, in_tmp):
    pull = github.push(sha := project.taking(0.8), author=STRANGER, fork=True)
    assert job("pull_request_target", {"pull_request": pull}) == 2
    assert job("pull_request", {"pull_request": pull}) == 0
    assert not github.requests and "slower" in (in_tmp / "STEP_SUMMARY").read_text()
    run = {"head_sha": sha, "head_branch": "topic", "head_repository": pull["head"]["repo"]}
    results = str(runner_temp / "speedstats-results")
    assert job("workflow_run", {"workflow_run": run}, results=results) == 0
    assert "❌ Worth a look, but not blocking." in github.own()[0]
