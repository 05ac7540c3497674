"""What each format version stored must open, whole, in later releases. Never edit the files."""

import asyncio
import gzip
import json
from pathlib import Path

import pytest

import speedstats
from speedstats.database.engine import open_database
from speedstats.judge.cases import mark_case
from speedstats.plan.config_file import load_config
from speedstats.reports.formats import FORMATS, render
from speedstats.results import store
from speedstats.service.queue import Queue
from tests.stored import command, save

FIRST = Path(__file__).with_name("1")
pytestmark = pytest.mark.usefixtures("in_tmp")


def holds(now, then):
    """Later versions may add fields."""
    if isinstance(then, dict):
        return all(holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


def test_the_result():
    result = speedstats.load(FIRST / "result.json")
    assert holds(store.to_document(result), json.loads((FIRST / "result.json").read_bytes()))
    assert all(mark_case(case, result).verdict == "unsure" for case in result.cases)
    assert all("gpt_mini" in render(result, name) for name in FORMATS if name != "signal")


def test_the_configuration():
    config = load_config(FIRST / "speedstats.toml")
    assert (config.suites["pr"].tolerance, config.mutes[0].until.year) == (0.05, 2027)
    assert (config.nightly.reference, config.signal.max_new_issues) == ("2.13.0", 3)
    assert config.pull_requests.comparisons[1].baseline == "torch"


@pytest.mark.parametrize("kept_as", ["database", "dump"])
def test_the_history_and_the_jobs(kept_as, monkeypatch):
    monkeypatch.setenv("SPEEDSTATS_DB", "db")
    if kept_as == "dump":
        assert command("history", "restore", FIRST).status == 0
    else:
        save(gzip.decompress((FIRST / "speedstats.sqlite.gz").read_bytes()), "db")
    assert len(command("history", "list").out.splitlines()) == 1 + 13
    alerts = command("history", "check").out
    assert "began to fail" in alerts and "slower" not in alerts  # That one was accepted.
    assert "A step: 20% slower" in command("history", "show", "net dtype=float32").out

    async def sections(queue):
        return await queue.sections((await queue.newest(1))[0])

    engine = open_database("db")
    (section,) = asyncio.run(sections(Queue(engine)))
    engine.dispose()
    assert section.content == speedstats.load(FIRST / "result.json")
