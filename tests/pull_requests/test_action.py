"""action.yml and the example workflows."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import tomli
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.forges import loopback, openapi, runner
from tests.forges.downloads import programs
from tests.repositories import git
from tests.running import ROOT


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


@pytest.mark.parametrize("python", ["3.10", "3.11", "3.12", "3.13", "3.14"])
def test_the_lock_has_every_dependency_with_hashes_and_names_no_index(python):
    def applies(requirement):
        versions = {"python_version": python, "python_full_version": f"{python}.0"}
        return not requirement.marker or requirement.marker.evaluate(versions)

    text, pinned = runner.LOCK.read_text(), {}
    assert "://" not in text
    for line in text.replace("\\\n", "").splitlines():
        pin, *hashes = line.split("--hash=sha256:")
        assert hashes, line
        if applies(pin := Requirement(pin.strip())):
            (exact,) = pin.specifier
            pinned[pin.name] = exact.version
    declared = tomli.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    for each in filter(applies, map(Requirement, declared)):
        version = pinned.get(canonicalize_name(each.name))
        assert version and version in each.specifier, f"Run scripts/action-lock for {each}."


def named(tmp_path, **inputs):
    env = {"POST": "true", "ACCEPT": "false", "CACHE": "false", "MATRIX": "null"}
    env |= {"NAME": "", "ARGUMENTS": "", "RESULTS": "", "GITHUB_EVENT_NAME": "pull_request"}
    env |= {"RUNNER_TEMP": str(tmp_path), "GITHUB_OUTPUT": str(out := tmp_path / "output")}
    out.write_text("")
    command = [sys.executable, "-I", ROOT / "scripts/action_job.py"]
    done = subprocess.run(command, env=os.environ | env | inputs, capture_output=True, text=True)
    return done.stderr or dict(line.split("=") for line in out.read_text().splitlines())


def test_every_leg_of_a_matrix_has_a_name_of_its_own(tmp_path):
    long = "x" * 70
    legs = ['{"os": {"image": "a:1"}}', '{"os": {"image": "a/1"}}', '{"a": "", "b": "c"}']
    legs += ['{"a": "c", "b": ""}', f'{{"a": "{long}1"}}', f'{{"a": "{long}2"}}', '{"a": "$\\n"}']
    names = {named(tmp_path, MATRIX=leg)["name"] for leg in legs}
    assert len(names) == len(legs) and all(re.fullmatch(r"\w[\w ]{0,59}", n) for n in names)
    leg = '{"python": 3.12, "device": "cpu"}'
    assert named(tmp_path, MATRIX=leg)["context"] == "speedstats/cpu 3.12"
    assert named(tmp_path, MATRIX=leg, NAME="a/b")["artifact"] == "speedstats-a%2Fb"
    assert named(tmp_path, MATRIX=leg, ARGUMENTS="--classic --name gpu")["name"] == "gpu"
    assert named(tmp_path, MATRIX="")["context"] == "speedstats"


def test_bad_inputs_are_named_and_a_result_for_elsewhere_is_not_announced(tmp_path):
    assert "context" not in named(tmp_path, ARGUMENTS="--pr=3")
    assert "The input post must be true or false" in named(tmp_path, POST="yes")
    assert "Fix their quotes" in named(tmp_path, ARGUMENTS="'")
    assert "A name can have" in named(tmp_path, NAME="a\nb")


@pytest.mark.parametrize(
    ("step", "event", "message"),
    [
        ("compare", "pull_request_target", "must not run code"),
        ("compare", "workflow_run", "must not run code"),
        ("post", "workflow_run", "There is no result"),
    ],
)
def test_a_job_that_holds_secrets_measures_nothing(tmp_path, step, event, message):
    env = {"RUNNER_TEMP": str(tmp_path), "GITHUB_EVENT_NAME": event, "RESULTS": "", "NAME": ""}
    command = [sys.executable, ROOT / "scripts/action.py", step]
    done = subprocess.run(command, env=os.environ | env, capture_output=True, text=True)
    assert done.returncode == 2 and message in done.stderr


@pytest.mark.slow
def test_the_workflows_under_act():
    """The scenarios are in under_act.py. They reach nothing, so their tools are fetched first."""
    if not loopback.is_possible():
        pytest.skip("there are no network namespaces here")
    runner.tools(), programs("gitea=1.25"), openapi.faults("GET", "/user", {}, None)
    scenarios = [sys.executable, "-m", "pytest", Path(__file__).with_name("under_act.py")]
    subprocess.run([*loopback.ONLY, *scenarios], cwd=ROOT, check=True)
