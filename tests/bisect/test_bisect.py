import json
from pathlib import Path

import pytest

from speedstats.bisect import search
from tests.repositories import BENCH, commit, git
from tests.running import write_on_fake_clock
from tests.stored import command
from tests.targets.support import build_wheel, isolate

pytestmark = pytest.mark.usefixtures("own_cache")
FEW = ["--steps", "2"]


def history(*models):
    files = ({"bench.py": BENCH, "model.py": f"{text}  # {n}"} for n, text in enumerate(models))
    return [commit(each) for each in files]


def find(good, bad, *options):
    run = command("bisect", good, bad, *options)
    state = Path("speedstats-bisect.json")
    run.result = json.loads(state.read_text()) if state.exists() else None
    return run


def test_it_finds_a_slowdown_among_32_commits_past_a_broken_one_and_resumes(monkeypatch):
    models = ["SECONDS = 0.020"] * 21 + ["SECONDS = 0.022"] * 12
    models[16] = "SECONDS = ("
    commits, compared, compare = history(*models), [], search.compare

    def interrupting(options, progress):
        compared.append(options.candidate.target)
        if len(compared) == 3:
            raise KeyboardInterrupt
        return compare(options, progress)

    monkeypatch.setattr(search, "compare", interrupting)
    assert find(commits[0], "main", "bench.py:f", *FEW).status == 130
    run = find(commits[0], "main", "bench.py:f", *FEW, "--resume")
    assert run.status == 0 and f"came with {commits[21][:7]}" in run.out and "skipped" in run.out
    assert len(compared) == len(run.result["steps"]) + 1
    assert "other builds" in find(commits[1], "main", "bench.py:f", "--resume").err


def test_it_says_when_the_change_is_spread():
    commits = history(*(f"SECONDS = {0.02 * 1.5**n}" for n in range(4)))
    run = find(commits[0], "main", "bench.py:f", *FEW)
    assert run.status == 1 and "spread over several" in run.out and "about 33%" in run.out


def test_it_says_when_it_does_not_reproduce():
    commits = history(*["SECONDS = 0.02"] * 3)
    run = find(commits[0], "main", "bench.py:f", *FEW)
    assert run.status == 1 and "does not reproduce" in run.out
    assert "is not an ancestor" in find("main", commits[0], "bench.py:f").err


def test_a_failure_is_narrowed_over_versions_to_those_that_install(in_tmp, monkeypatch):
    isolate(in_tmp, monkeypatch)
    for version in (1, 2, 4, 5):
        build_wheel(in_tmp, version, version=f"{version}.0")
    write_on_fake_clock("import tiny\ndef f(): return lambda: time.sleep(0.02 / (tiny.VALUE < 4))")
    versions = ["--versions", "2.0,3.0,4.0", "--package", "tiny"]
    run = find("1.0", "5.0", "w.py:f", *versions, *FEW)
    assert "The failure came with one of 3.0, 4.0" in run.out and run.status == 1


def test_a_slowdown_that_was_undone_is_no_culprit():
    commits = history(*(f"SECONDS = {time}" for time in (0.02, 0.06, 0.02, 0.03)))
    run = find(commits[0], "main", "bench.py:f", *FEW)
    assert run.status == 1 and "undid" in run.out


def test_a_good_commit_off_the_main_line_is_refused():
    first, _ = history("SECONDS = 1", "SECONDS = 2")
    git("checkout", "-qb", "side", first)
    side = commit({"other": ""})
    git("checkout", "-q", "main")
    git("merge", "-q", "-m", "merge", "side")
    assert "--first-parent" in find(side, "main", "bench.py:f").err
