"""Two revisions of a real git repository."""

import os
import subprocess
from pathlib import Path

import pytest

from speedstats.core.locks import machine_turn
from tests.repositories import BENCH, commit, git, times
from tests.running import BRIEF, SPEEDSTATS, compare, write

PROJECT = """
    [project]
    name = "model"
    version = "1"
    [build-system]
    requires = ["hatchling"]
    build-backend = "hatchling.build"
"""


def test_each_side_imports_its_own_revision_and_is_built_once(own_cache, monkeypatch):
    first = commit({"bench.py": BENCH, "model.py": "SECONDS = 0.02"})
    second = commit({"model.py": "SECONDS = 0.08"})
    write("SECONDS = 0.05", "model.py")
    monkeypatch.setenv("PYTHONPATH", ".")
    sides = ["--baseline=git:HEAD~1", "--candidate=git:HEAD"]
    run = compare("bench.py:f", *sides)
    assert (times(run), run.case["verdict"]) == ([20, 80], "slower")
    old, new = (run.result[role]["revision"] for role in ("baseline", "candidate"))
    assert (old["commit"], new["commit"]) == (first, second)
    assert [Path(r["imports"]["model"]).read_text()[-2:] for r in (old, new)] == ["02", "08"]
    assert "Building" in run.err and "Building" not in compare("bench.py:f", *sides, *BRIEF).err
    assert git("status", "--porcelain").split() == ["M", "model.py", "??", "result.json"]


def test_the_starter_compares_the_merge_base_with_the_work_tree(own_cache):
    commit({"model.py": "SECONDS = 0.02", "gone.py": ""})
    git("checkout", "-qb", "topic")
    git("checkout", "-q", "main")
    commit({"model.py": "SECONDS = 0.09"})
    git("checkout", "-q", "topic")
    write(BENCH, "bench.py")
    write("from added import SECONDS\nimport os\nassert not os.path.exists('gone.py')", "model.py")
    write("SECONDS = 0.05", "added.py")
    os.remove("gone.py")
    init = [*SPEEDSTATS, "init", "bench.py:f"]
    assert [subprocess.call(init), subprocess.call(init)] == [0, 2]
    run = compare(*BRIEF)
    assert times(run) == [20, 50] and "with uncommitted changes" in run.out
    assert run.result["settings"]["threads"] == 1


def test_a_build_waits_for_a_run_that_is_measuring(own_cache):
    commit({"bench.py": BENCH, "model.py": "SECONDS = 0.02"})
    command = [*SPEEDSTATS, "compare", "bench.py:f", "--baseline=git:main", *BRIEF]
    with machine_turn(print):
        waiting = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        first_line = waiting.stderr.readline()
    assert first_line.startswith("Waiting for another speedstats run")
    assert "Building" in waiting.communicate()[1]


def test_a_project_is_installed(own_cache):
    commit({"bench.py": BENCH, "pyproject.toml": PROJECT, "model/__init__.py": "SECONDS = 0.02"})
    write("SECONDS = 0.05", "model/__init__.py")
    run = compare("bench.py:f", "--baseline=git:main", "--candidate=.", *BRIEF)
    assert times(run) == [20, 50]
    assert "site-packages" in run.result["candidate"]["revision"]["imports"]["model"]


def test_a_command_builds_it_and_its_failure_is_a_result_with_the_log(own_cache):
    commit({"bench.py": BENCH, "make.sh": "echo SECONDS = 0.02 > model.py"})
    write("build.command = 'sh make.sh'", "speedstats.toml")
    assert times(compare("bench.py:f", "--baseline=git:main", *BRIEF)) == [20, 20]
    write("echo no such header; exit 7", "make.sh")
    run = compare("bench.py:f", "--baseline=git:main", "--candidate=.")
    assert (run.status, run.result["candidate"]["fault"]["log"]) == (3, "no such header\n")
    assert "| no such header" in run.out and "the candidate could not be built" in run.out
    assert [log.read_text() for log in own_cache.glob("logs/*")] == ["no such header\n"]


def test_the_log_that_a_failed_build_leaves_holds_no_secret(own_cache, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "a-token-of-no-known-shape")
    commit({"bench.py": BENCH, "make.sh": "echo Using $GITHUB_TOKEN; seq 300000; exit 7"})
    write("build.command = 'sh make.sh'", "speedstats.toml")
    assert compare("bench.py:f", "--baseline=git:main", "--candidate=git:main").status == 3
    (lines,) = {tuple(log.read_text().splitlines()) for log in own_cache.glob("logs/*")}
    assert (lines[0], lines[-1], len(lines)) == ("Using ****", "300000", 300_001)


def test_code_that_reaches_into_the_work_tree_is_refused(own_cache):
    reach = f"import sys; sys.path.insert(0, {os.getcwd()!r})\n"
    commit({"bench.py": reach + BENCH, "model.py": "SECONDS = 0.02"})
    run = compare("bench.py:f", "--baseline=git:main", "--candidate=.")
    assert run.status == 2 and "imported model from your work tree" in run.err


def test_a_file_that_only_one_revision_has(own_cache):
    commit({"old.py": BENCH, "both.py": BENCH, "model.py": "SECONDS = 0.02"})
    git("mv", "old.py", "new.py")
    run = compare(
        "old.py:f", "new.py:f", "both.py:f", "--baseline=git:main", "--candidate=.", *BRIEF
    )
    assert [case["verdict"] for case in run.result["cases"]] == ["removed", "unsure", "unsure"]


def test_the_change_that_adds_the_workload_and_a_branch_from_before_it_are_measured(own_cache):
    commit({"model.py": "SECONDS = 0.02"})
    commit({"model.py": "SECONDS = 0.03"})
    commit({"bench.py": BENCH, "model.py": "SECONDS = 0.05"})
    assert subprocess.call([*SPEEDSTATS, "init", "bench.py:f"]) == 0
    assert times(compare("--baseline=git:HEAD~1", *BRIEF)) == [30, 50]
    assert times(compare("--baseline=git:HEAD~2", "--candidate=git:HEAD~1", *BRIEF)) == [20, 30]


def test_a_change_that_adds_the_workload_and_its_model_passes(own_cache):
    commit({"README.md": ""})
    commit({"bench.py": BENCH, "model.py": "SECONDS = 0.05"})
    run = compare("bench.py:f", "--baseline=git:HEAD~1", "--candidate=.", "--check", *BRIEF)
    assert (run.status, run.case["verdict"], run.case["marker"]) == (0, "added", "unsure")
    assert "No module named 'model'" in run.case["baseline"]["fault"]["message"]
    assert compare("bench.py:f", "--baseline=git:HEAD~1", "--candidate=.", "--strict").status == 3


def test_a_change_that_adds_a_commands_script_passes(own_cache):
    commit({"README.md": ""})
    commit({"run.sh": "true"})
    run = compare("cmd:sh run.sh", "--baseline=git:HEAD~1", "--candidate=.", "--check", *BRIEF)
    assert (run.status, run.case["verdict"]) == (0, "added")
    run = compare("cmd:sh run.sh", "--baseline=.", "--candidate=git:HEAD~1", *BRIEF)
    assert run.case["verdict"] == "failed"


def test_a_borrowed_workload_hides_no_failure_of_a_sides_own_code(own_cache):
    commit({"model.py": "SECONDS = 0.02"})
    commit({"model.py": "import nothing_of_that_name"})
    commit({"bench.py": BENCH, "late.py": "def f():\n    from model import NEW\n    return int"})
    for sides, failure in ((("2", "1"), "new"), (("1", "2"), "fixed")):
        targets = [f"--baseline=git:HEAD~{sides[0]}", f"--candidate=git:HEAD~{sides[1]}"]
        assert compare("bench.py:f", *targets, *BRIEF).case["failure"] == failure
    write("NEW = 1", "model.py")
    assert (
        compare("late.py:f", "--baseline=git:HEAD~2", "--candidate=.", *BRIEF).case["verdict"]
        == "added"
    )


def test_a_shallow_clone_of_one_branch_is_deepened(own_cache, monkeypatch):
    base = commit({"bench.py": BENCH, "model.py": "SECONDS = 0.02"})
    git("branch", "topic")
    commit({"model.py": "SECONDS = 0.09"})
    git("checkout", "-q", "topic")
    for seconds in (0.03, 0.04):
        commit({"model.py": f"SECONDS = {seconds}"})
    git("clone", "-q", "--depth=1", Path.cwd().as_uri(), "../clone")
    monkeypatch.chdir("../clone")
    run = compare("bench.py:f", "--baseline=git:main...", "--candidate=git:HEAD", *BRIEF)
    assert (times(run), run.result["baseline"]["revision"]["commit"]) == ([20, 40], base)
    assert "no commit 'mian'" in compare("bench.py:f", "--baseline=git:mian").err


def test_the_cache_keeps_to_its_limit_but_spares_what_is_in_use(own_cache, monkeypatch):
    commit({"bench.py": BENCH, "model.py": "SECONDS = 0.02"})
    commit({"model.py": "SECONDS = 0.03"})
    monkeypatch.setenv("SPEEDSTATS_CACHE_LIMIT", "1KB")
    compare("bench.py:f", "--baseline=git:HEAD~1", *BRIEF)
    run = compare("bench.py:f", "--baseline=git:HEAD", *BRIEF)
    assert times(run) == [30, 30] and len(list(own_cache.glob("envs/*"))) == 1


@pytest.mark.frameworks
def test_both_revisions_share_pytorch_and_the_planted_phase_and_operator_are_named(repository):
    source = """
        import time, torch
        class Gate(torch.autograd.Function):
            @staticmethod
            def forward(context, x):
                return x * 1
            @staticmethod
            def backward(context, gradient):
                time.sleep(%s)
                return gradient
        class Net(torch.nn.Linear):
            def __init__(self):
                super().__init__(8, 8)
            def forward(self, x):
                return Gate.apply(super().forward(x))
    """
    project = PROJECT.replace('version = "1"', 'version = "1"\n    dependencies = ["torch>=2"]')
    commit({"pyproject.toml": project, "model/__init__.py": source % 0.01})
    commit({"model/__init__.py": source % 0.1})
    sides = ["--baseline=git:HEAD~1", "--candidate=.", "--device=cpu"]
    run = compare("model:Net", *sides, "--input-shape=2x8", "--profile", "--trials=1", "--steps=8")
    assert (run.case["verdict"], run.case["same_work"]) == ("slower", "checked"), run.out
    assert run.result["baseline"]["path"] == run.result["candidate"]["path"]
    found = run.case["breakdown"]
    assert (found["phase"], found["operator"]) == ("backward", "GateBackward")
    assert "Where: Gate.backward (model/__init__.py:" in run.out
    assert "Most of the added time is in backward" in run.out
    assert ["traceEvents" in Path(path).read_text() for path in found["traces"]] == [True, True]
