"""Removing, relabelling and pruning."""

import asyncio
import json
import os
import time
from dataclasses import replace

import pytest
import sqlalchemy as sa

from speedstats.database import tables
from speedstats.database.engine import open_database
from speedstats.pull_requests.message import Section
from speedstats.results.records import Fault
from speedstats.service.jobs import Job
from speedstats.service.queue import Queue
from speedstats.targets.cache import Environment
from tests.history.nights import add, add_nights, add_table, eventful, failure_table, night
from tests.stored import command, save

LONG_AGO = time.time() - 100 * 86400


def history(*arguments):
    return command("history", *arguments)


def alerts(place):
    """Count the open alerts, other than overdue runs, without checking again."""
    engine, is_late = open_database(place), tables.alerts.c.finding.contains('"late"')
    with engine.connect() as connection:
        found = connection.scalars(sa.select(tables.alerts.c.is_open).where(~is_late)).all()
    engine.dispose()
    return sum(found)


def test_alerts_follow_a_removal_and_an_unknown_key_removes_nothing(either_db):
    keys = add_nights(either_db, range(40), eventful)
    history("check")
    assert "nothing was changed" in history("remove", keys[-1], "none").err
    assert alerts(either_db) == 2
    assert history("remove", *keys[-2:]).out.count("Removed run") == 2
    assert alerts(either_db) == 1 and keys[-1] not in history("list").out
    history("remove", *keys[:-2])
    assert alerts(either_db) == 0 and "no runs" in history("check").err
    add_nights(either_db, range(38, 40), eventful)
    assert "began to fail" in history("check").out


def test_releases_and_alerts_follow_a_relabelling_and_the_key_stays(either_db):
    (key,) = add(either_db, night(0, 0, lambda *_: "Boom"), version="2.14.0")
    add(either_db, night(1, 1), version="2.14.0rc1", branch="test")
    assert history("release", "--against", "2.13.0").status == 1
    assert "is now main, xpu" in history("relabel", key, "--configuration", "xpu").out
    assert alerts(either_db) == 1
    assert "is now pull request 7" in history("relabel", key, "--pr", 7).out
    assert history("release", "--against", "2.13.0").status == alerts(either_db) == 0
    assert "2020-01-02)" in history("relabel", key, "--pr", 0, "--date", "2020-01-02").out
    history("relabel", key, "--version", "")
    assert "2.14.0 " not in history("release", "--against", "2.13.0").out
    history("export", "backup")
    history("restore", "backup", "--db", "new")
    assert history("list", "--db", "new").out == history("list").out
    assert "leaves it out" in history("relabel", key, "--version", "rc2-xpu").out
    assert "future" in history("relabel", key, "--date", "2999-01-01").err
    assert "Boom" in history("show", key).out


def test_a_case_goes_with_the_only_list_that_named_it():
    add_table(failure_table("a"), 1)
    history("remove", add_table(failure_table("ab"), 2))
    assert "Checked 1 series" in history("check").out


def test_pruning_logs_keeps_everything_else(either_db):
    old, new = (replace(night(n, 99, lambda *_: "Boom"), meta={"log": "mine"}) for n in (0, 99))
    keys = add(either_db, old, new)

    def stored(key):
        return json.loads(history("show", key, "--format", "json").out)

    before = stored(keys[0])
    assert "Would delete 8 logs" in history("prune", "--logs", 30, "--dry-run").out
    assert stored(keys[0]) == before
    assert "Deleted 8 logs" in history("prune", "--logs", 30).out
    for case in before["cases"]:
        case["candidate"]["fault"]["log"] = ""
    assert stored(keys[0]) == before and "the log of" in json.dumps(stored(keys[1]))


def test_pruning_jobs_spares_open_and_recent_pull_requests(either_db):
    engine = open_database(either_db)
    queue = Queue(engine)
    events = [
        (1, "opened", LONG_AGO),
        (2, "opened", LONG_AGO),
        (2, "closed", LONG_AGO),
        (3, "opened", LONG_AGO),
        (3, "closed", time.time()),
        (4, "closed", LONG_AGO),
        (4, "reopened", LONG_AGO),
    ]

    async def fill():
        for n, (number, kind, at) in enumerate(events):
            named = {"key": str(n), "kind": kind, "repo": "a/b", "number": number, "sender": "s"}
            await queue.add(Job(**named, sent_at=at, state="obeyed", is_owed=False))
        first = (await queue.newest(9))[-1]
        await queue.finish(first, [Section(title="t", content=Fault(message="m", log="text"))])
        return first

    first = asyncio.run(fill())
    assert history("prune", "--jobs", 30, "--logs", 30).out == "Deleted 2 jobs.\nDeleted 1 log.\n"
    assert {job.number for job in asyncio.run(queue.newest(9))} == {1, 3, 4}
    assert asyncio.run(queue.sections(first))[0].content == Fault(message="m")
    engine.dispose()


def test_pruning_builds_removes_the_unused_and_nothing_unasked(monkeypatch, in_tmp):
    monkeypatch.setenv("SPEEDSTATS_CACHE", str(in_tmp / "cache"))
    old, new = Environment("old"), Environment("new")
    for each, used in ((old, LONG_AGO), (new, time.time())):
        each.folder.mkdir(parents=True)
        (each.folder / "speedstats.json").touch()
        os.utime(each.folder / "speedstats.json", (used, used))
    assert history("prune").status == 2
    assert "Would delete 1" in history("prune", "--builds", 30, "--dry-run").out
    assert old.folder.exists() and "Deleted 1" in history("prune", "--builds", 30).out
    assert not old.folder.exists() and new.folder.exists()


@pytest.mark.parametrize(
    "event",
    [{"issue": {"number": 7, "pull_request": {}}}, {"pull_request": {"number": 7}}],
    ids=["issue_comment", "pull_request_target"],
)
def test_a_job_on_the_default_branch_stores_its_run_under_its_pull_request(event, monkeypatch):
    monkeypatch.setenv("GITHUB_REF", "refs/heads/main")
    monkeypatch.setenv("GITHUB_EVENT_PATH", str(save(json.dumps(event), "event.json")))
    add_table("name,time\na,1\n", 1)
    assert "pull request 7" in history("list").out
