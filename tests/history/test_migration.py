"""Databases that the first release wrote keep their runs, alerts and acceptances."""

import gzip
from pathlib import Path

import alembic.command
import alembic.config
import pytest
import sqlalchemy as sa

from speedstats import database
from speedstats.database.engine import parse_url
from tests.history.nights import add_table
from tests.stored import command, save

FIRST = Path(__file__).parents[1] / "released" / "1"


def install(name, place):
    """Put a released file's rows into the database, in the first release's tables."""
    file = save(gzip.decompress((FIRST / name).read_bytes()), "released.sqlite")
    source, target = (sa.create_engine(parse_url(str(each))) for each in (file, place))
    config, found = alembic.config.Config(), sa.MetaData()
    config.set_main_option("script_location", str(Path(database.__file__).with_name("migrations")))
    with source.connect() as old, target.begin() as new:
        config.attributes["connection"] = new
        alembic.command.upgrade(config, "0002")
        found.reflect(new, only=lambda table, _: table != "speedstats_version")
        for table in found.tables.values():
            rows = old.execute(sa.select(table)).mappings().all()
            if rows:
                new.execute(table.insert(), [*map(dict, rows)])
            if rows and "id" in table.c and target.name == "postgresql":
                new.execute(sa.func.setval(f"{table.name}_id_seq", max(row["id"] for row in rows)))
    source.dispose()
    target.dispose()


def test_runs_alerts_and_acceptances(either_db):
    install("speedstats.sqlite.gz", either_db)
    assert len(command("history", "list").out.splitlines()) == 1 + 13
    alerts = command("history", "check").out
    assert "began to fail" in alerts and "slower" not in alerts


@pytest.mark.parametrize("is_reopened", [False, True])
def test_what_the_first_release_misread_is_put_right(either_db, is_reopened):
    install("lists-and-memory.sqlite.gz", either_db)
    if is_reopened:
        command("history", "reopen", 2)
    alerts = command("history", "check").out
    assert ("Alert 2, main: net became 30% slower" in alerts) == is_reopened
    assert ("slower" in alerts) == is_reopened
    assert "Alert 4, memory: net began to use 20% more memory" in alerts
    assert "lists: d dtype=fp16 began to fail" in alerts
    assert command("history", "release", "--against", "1.1").status == 1
    add_table("name,time_ms\nnet,1\n", 1)
    assert len(command("history", "list").out.splitlines()) == 1 + 27
