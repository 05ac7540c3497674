"""Workloads that list paths are skipped unless a change touches one."""

from pathlib import Path

import pytest

from speedstats import load
from speedstats.pull_requests.message import Section, message_for
from tests.repositories import commit
from tests.running import compare, speedstats, write

CONFIG = """
    baseline = "git:main"
    candidate = "."
    suite = "main"
    paths."cmd:echo b" = ["kernels"]
    [suites.main]
    matrix.workload = ["cmd:echo a", "cmd:echo b"]
    paths = ["src/**/*.py", "!src/docs/**"]
"""


@pytest.fixture(autouse=True)
def project(own_cache):
    files = dict.fromkeys(["src/a/b.py", "src/docs/c.py", "kernels/k.c", "README.md"], "")
    commit({**files, "speedstats.toml": CONFIG})


@pytest.mark.parametrize(
    ("changed", "measured"),
    [
        ("src/a/b.py", ["cmd:echo a"]),
        ("src/new.py", ["cmd:echo a"]),
        ("kernels/k.c", ["cmd:echo b"]),
        ("speedstats.toml", ["cmd:echo a", "cmd:echo b"]),
    ],
)
def test_only_what_a_change_touches_is_measured(changed, measured):
    with Path(changed).open("a") as file:
        file.write("\n")
    run = compare("--trials", "1")
    assert [case["id"] for case in run.result["cases"]] == measured
    assert ("none of their paths changed" in run.out) == (len(measured) == 1)


def test_an_untouched_suite_passes_and_says_so_without_a_build(own_cache):
    commit({"README.md": "new", "src/docs/c.py": "new"})
    run = compare("--baseline", "git:HEAD~1", "--candidate", "git:HEAD", "--strict")
    assert run.status == 0 and "Skipped: none of the paths" in run.out
    assert not (own_cache / "envs").exists()
    message = message_for([Section(title="", content=load("result.json"))])
    assert message.state == "success" and message.headline.startswith("Skipped")
    Path("result.json").rename("shard.json")
    assert speedstats("merge", "shard.json").status == 0


def test_nothing_is_skipped_if_the_sides_differ_in_more():
    assert len(compare("--candidate-env", "A=1", "--trials", "1").result["cases"]) == 2


def test_a_pattern_that_matches_no_file_is_refused():
    write(CONFIG.replace("kernels", "kernel"), "speedstats.toml")
    commit({"speedstats.toml": Path("speedstats.toml").read_text()})
    run = compare()
    assert run.status == 2 and "No file matches 'kernel'" in run.err
