"""Deletes old jobs and logs, when that is asked for. Runs, points and alerts are always kept."""

import re
import zlib

import msgspec
import sqlalchemy as sa

from speedstats.database.engine import write_transaction
from speedstats.database.tables import documents, jobs, runs

_MAY_HAVE_LOG = re.compile(rb'"log":"[^"]')


def prune_jobs(engine: sa.Engine, before_s: float, *, is_dry: bool) -> int:
    """Delete the jobs of pull requests that were closed before that time, and ignored events.

    An open pull request's jobs hold its approvals and results, so they are kept at any age.
    """
    other = jobs.alias()
    same = (other.c.repo == jobs.c.repo) & (other.c.number == jobs.c.number)
    counts = same & (other.c.state != "ignored")
    last_kind = sa.select(other.c.kind).where(counts).order_by(other.c.id.desc()).limit(1)
    is_live = (other.c.sent_at >= before_s) | other.c.is_owed | (other.c.state == "queued")
    is_over = (last_kind.scalar_subquery() == "closed") & ~sa.exists().where(counts, is_live)
    is_old = (jobs.c.sent_at < before_s) & ~jobs.c.is_owed
    chosen = sa.select(jobs.c.id).where(is_old, is_over | (jobs.c.state == "ignored"))
    with write_transaction(engine) as connection:
        numbers = [{"number_": each} for each in connection.scalars(chosen)]
        if numbers and not is_dry:
            connection.execute(jobs.delete().where(jobs.c.id == sa.bindparam("number_")), numbers)
    return len(numbers)


def prune_logs(engine: sa.Engine, before_s: float, *, is_dry: bool) -> int:
    """Empty the logs in runs and jobs from before that time. The errors' messages are kept."""
    old_runs = sa.select(runs.c.id).where(runs.c.at < before_s)
    old_jobs = sa.select(jobs.c.id).where(jobs.c.sent_at < before_s, jobs.c.sections.is_not(None))
    places = [
        (old_runs, documents.c.run, documents.c.content),
        (old_jobs, jobs.c.id, jobs.c.sections),
    ]
    count = 0
    for chosen, key, column in places:
        with engine.connect() as connection:
            numbers = connection.scalars(chosen).all()
        # Each has its own transaction, so that uploads do not wait for all of them.
        for number in numbers:
            with write_transaction(engine) as connection:
                packed = connection.scalar(sa.select(column).where(key == number))
                text = zlib.decompress(packed) if packed else b""
                stored = msgspec.json.decode(text) if _MAY_HAVE_LOG.search(text) else None
                found = _empty_logs(stored)
                if found and not is_dry:
                    emptied = {column: zlib.compress(msgspec.json.encode(stored), 1)}
                    connection.execute(column.table.update().where(key == number).values(emptied))
            count += found
    return count


def _empty_logs(stored: object) -> int:
    """Empty the log of every fault in decoded JSON, and count them. Nothing else changes."""
    if isinstance(stored, list):
        return sum(_empty_logs(each) for each in stored if isinstance(each, dict))
    if not isinstance(stored, dict):
        return 0
    if isinstance(fault := stored.get("fault"), dict) and fault.get("log"):
        fault["log"] = ""
        return 1 + _empty_logs(stored)
    return sum(map(_empty_logs, stored.values()))
