import json
import subprocess
import sys
from pathlib import Path

import pytest

from speedstats.results import store
from tests.history.nights import add, add_nights, night
from tests.running import SPEEDSTATS
from tests.stored import DATA, command, needs_data, save, torchbench

KILLED_WHILE_WRITING = """
import os, sys, sqlalchemy
from speedstats.cli.main import main
@sqlalchemy.event.listens_for(sqlalchemy.Engine, "after_cursor_execute")
def die(connection, cursor, statement, *_):
    if statement.startswith(sys.argv[1]):
        os.kill(os.getpid(), 9)
main(["history", "add", "run.json"])
"""


def runs():
    return command("history", "list").out.splitlines()[1:]


def test_adding_twice_stores_once_and_gives_the_result_back(either_db):
    store.save(night(0, 0), Path("run.json"))
    key = command("history", "add", "run.json").out.split()[-1].rstrip(".")
    assert "already stored" in command("history", "add", "run.json").out and len(runs()) == 1
    shown = command("history", "show", key, "--format", "json").out
    assert json.loads(shown) == json.loads(Path("run.json").read_text())


def test_another_tools_files_take_a_commit_and_a_date(either_db):
    for day, time in ((3, "2100 us"), (1, "2 ms"), (2, "2 ms")):
        save(f"name,time\nnet\0,{time}\n", "t.csv")
        added = command(
            "history", "add", "t.csv", "--commit", f"c{day}", "--date", f"2020-01-0{day}"
        )
        assert added.status == 0
    rows = command("history", "show", "net").out.splitlines()[2:]
    assert [row.split()[1:] for row in rows] == [
        ["c1", "(2020-01-01)", "2.000", "ms"],
        ["c2", "(2020-01-02)", "2.000", "ms"],
        ["c3", "(2020-01-03)", "2.100", "ms"],
    ]


def test_a_folder_goes_by_its_files_dates():
    Path("old").mkdir()
    for day in (1, 2):
        save(torchbench({"a": 1}), f"old/metrics-2020010{day}000000.json")
    assert command("history", "add", "old").out.count("Added") == 2
    save(torchbench({"a": 1}), "old/a.json")
    run = command("history", "add", "old")
    assert "a.json: It has no date" in run.err and run.out.count("already stored") == 2


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--date", "03/04/2026"], "is ambiguous"),
        (["--date", "2999-01-01"], "or in the future"),
        (["--db", "no/folder/db"], "Cannot open the database"),
        (["--to", "example"], "is not a URL"),
    ],
)
def test_bad_input_gets_its_cause(options, cause):
    run = command("history", "add", save("name,time\na,1\n", "t.csv"), *options)
    assert run.status == 2 and cause in run.err


def test_reading_creates_no_database(db):
    assert "There is no history" in command("history", "check").err and not Path(db).exists()


@needs_data
def test_every_real_format_can_be_added():
    folders = (
        "torchbench",
        "dynamo",
        "pyperf",
        "hyperfine",
        "google-benchmark",
        "pytest-benchmark",
    )
    for folder in folders:
        assert command("history", "add", DATA / folder, "--date", "2020-01-01").status == 0
    assert command("history", "check").status in (0, 1)


def test_parallel_writers_lose_and_double_nothing(either_db):
    for number in range(6):
        store.save(night(number, 6), Path(f"{number}.json"))
    files = [[f"{n}.json" for n in (first, 5, first + 1)] for first in range(4)]
    writers = [subprocess.Popen([*SPEEDSTATS, "history", "add", *own]) for own in files]
    assert [writer.wait() for writer in writers] == [0] * 4 and len(runs()) == 6
    assert command("history", "show", "resnet18 batch_size=1").out.count("dev1") == 6


@pytest.mark.parametrize("statement", ["INSERT INTO points", "UPDATE series"])
def test_a_kill_during_a_write_leaves_the_store_whole(either_db, statement):
    add(either_db, night(0, 1))
    store.save(night(1, 1), Path("run.json"))
    assert subprocess.call([sys.executable, "-c", KILLED_WHILE_WRITING, statement]) == -9
    assert len(runs()) == 1 and "Added" in command("history", "add", "run.json").out
    assert command("history", "show", "resnet18 batch_size=1").out.count("dev1") == 2


def test_a_pull_requests_run_is_in_no_series(db, monkeypatch):
    add_nights(db, range(3))
    store.save(night(9, 9), Path("run.json"))
    monkeypatch.setenv("GITHUB_REF", "refs/pull/12/merge")
    command("history", "add", "run.json")
    assert "pull request 12" in runs()[-1]
    assert command("history", "show", "resnet18 batch_size=1").out.count("dev1") == 3
