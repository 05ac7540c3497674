"""Adds a run to the history, in one transaction."""

import hashlib
import json
import re
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from speedstats.core.dates import parse_date
from speedstats.core.digests import digest
from speedstats.core.errors import InputError
from speedstats.core.redaction import MASK
from speedstats.database import failure_lists
from speedstats.database.engine import write_transaction
from speedstats.database.tables import documents, points, runs, segments, series, streams
from speedstats.formats.entries import FAILURES_ONLY, plain_spelling
from speedstats.history import queries
from speedstats.history.documents import pack, read_result
from speedstats.history.points import point_of, segment_of, storable
from speedstats.history.records import Placement
from speedstats.method import stored_cases
from speedstats.reports.digest import summary_of
from speedstats.results import builds, store
from speedstats.results.records import Case, Result
from speedstats.results.warnings import has_warning

_MAX_FUTURE_S = 2 * 24 * 3600
_NAME_CHARACTERS = 200
_KEYS_PER_QUERY = 5000


@dataclass(frozen=True)
class Added:
    key: str
    is_new: bool


def add_run(engine: sa.Engine, result: Result, placement: Placement) -> Added:
    row, packed = run_row(result, placement), pack(result)
    with write_transaction(engine) as connection:
        if key := _key_before_masking(connection, result, placement, row):
            return Added(key, is_new=False)
        return Added(row["key"], insert_run(connection, result, row, packed))


def _key_before_masking(
    connection: sa.Connection, result: Result, placement: Placement, row: dict[str, Any]
) -> str | None:
    """Find this run if it was stored with secrets in its cases' names, which gave another key."""
    if not any(MASK in case.id for case in result.cases):
        return None
    same = ["branch", "configuration", "pull", "sha", "version", "size"]
    same += ["at"] if placement.date or result.started_at else []
    for run in queries.runs_where(connection, *(runs.c[name] == row[name] for name in same)):
        if run_row(read_result(connection, run.id), placement)["key"] == row["key"]:
            return run.key
    return None


def run_row(result: Result, placement: Placement) -> dict[str, Any]:
    """Build the row for the `runs` table. Raise InputError if the run cannot be stored."""
    side, reference = result.candidate, result.baseline
    faults = [each.fault.message for each in (side, reference) if each and each.fault]
    is_failure_list = result.kind == "run" and has_warning(result, FAILURES_ONLY.code)
    if not (result.cases or faults or result.skipped or is_failure_list):
        raise InputError("The result has no cases, so there is nothing to add.")
    if len({case.id for case in result.cases}) < len(result.cases):
        raise InputError("The result has two cases with the same id. Repeat the run that wrote it.")
    date = parse_date(placement.date or result.started_at)
    at = datetime.fromisoformat(date).timestamp() if date else time.time()
    if not 0 <= at <= time.time() + _MAX_FUTURE_S:
        raise InputError(
            f"The date {(placement.date or date)[:40]!r} is before 1970 or in the future. "
            "Give --date, like 2026-03-31 or 2026-03-31T02:00+01:00."
        )
    if not (0 <= (placement.pull or 0) < 2**31 and placement.branch):
        raise InputError("The branch name is empty, or the pull request's number is out of range.")
    names = {
        "branch": _name(placement.branch),
        "configuration": _name(placement.configuration),
        "sha": _name(placement.commit or (builds.commit_of(side) if side else "")),
        "version": _name(placement.version or builds.release_of(side)),
    }
    # An alias does not depend on which columns were taken for names.
    values = sorted(
        (c.alias or c.id, c.candidate.status, c.candidate.value or 0) for c in result.cases
    )
    # An imported file keeps its key when it is moved, or judged with other settings.
    own_id = "" if stored_cases.is_stored(result) else result.run_id
    identity = store.encode([values, names, date, placement.pull, own_id])
    summary = summary_of(result)
    url = placement.commits_url or builds.repository_url_of(side)
    is_same_framework = side and reference and side.framework == reference.framework
    is_versioned = result.kind == "compare" and is_same_framework
    return names | {
        "key": hashlib.sha256(identity).hexdigest()[:16],
        "run_id": _name(result.run_id),
        "pull": placement.pull,
        "at": at,
        "commits_url": url if re.fullmatch(r"https?://[\w.:/~-]{1,300}", url, re.ASCII) else "",
        "reference_version": _name(builds.release_of(reference)) if is_versioned else "",
        "tolerance": result.settings.tolerance,
        "fault": storable(faults[0][:2000]) if faults else "",
        "tone": summary.tone,
        "headline": storable(f"{summary.headline} {summary.detail}"),
        "is_failure_list": is_failure_list,
        "size": len(result.cases),
    }


def stored_row(result: Result, placement: Placement, key: str) -> dict[str, Any]:
    """Build the row of a run that was stored before. A label that is empty now stays empty."""
    labels = {"sha": _name(placement.commit), "version": _name(placement.version)}
    return run_row(result, placement) | labels | {"key": key}


def _name(text: str) -> str:
    return storable(text[:_NAME_CHARACTERS])


def insert_run(
    connection: sa.Connection, result: Result, row: dict[str, Any], packed: dict[str, bytes]
) -> bool:
    """Return False if the run is already stored. The connection must be for writing."""
    if connection.scalar(sa.select(runs.c.id).where(runs.c.key == row["key"])):
        return False
    stream = None if row["pull"] else _stream_id(connection, row["branch"], row["configuration"])
    added = connection.execute(runs.insert().returning(runs.c.id), row | {"stream": stream})
    run = added.scalar_one()
    connection.execute(documents.insert(), packed | {"run": run})
    if stream:
        mark_changed(connection, stream)
        _insert_points(connection, result, stream, run, row["at"])
        if row["is_failure_list"]:
            failure_lists.fill_in_passes(connection, stream)
    return True


def mark_changed(connection: sa.Connection, stream: int) -> None:
    own = streams.update().where(streams.c.id == stream)
    connection.execute(own.values(last_added=streams.c.last_added + 1))


def _stream_id(connection: sa.Connection, branch: str, configuration: str) -> int:
    names = {"branch": branch, "configuration": configuration}
    found: int | None = connection.scalar(sa.select(streams.c.id).filter_by(**names))
    fresh = names | {"last_added": 0, "last_checked": 0}
    return found or connection.execute(streams.insert().returning(streams.c.id), fresh).scalar_one()


def _insert_points(
    connection: sa.Connection, result: Result, stream: int, run: int, at: float
) -> None:
    cases = dict(_by_series_name(connection, result, stream))
    series_rows = {
        digest(stream, name): {
            "stream": stream,
            "name": name,
            "workload": storable(case.workload or name),
            "params": json.dumps(case.params),
            "is_valueless": stored_cases.is_valueless(case),
            "last_at": at,
        }
        for name, case in cases.items()
    }
    segment_rows = [segment_of(case, result) for case in cases.values()]
    series_ids = _get_or_insert(connection, series, series_rows)
    segment_ids = _get_or_insert(connection, segments, {row["key"]: row for row in segment_rows})
    _note_measures(connection, zip(cases.values(), segment_rows, strict=True), segment_ids)
    rows = [
        point_of(case, result)
        | {"series": series_ids[key], "run": run, "segment": segment_ids[segment["key"]]}
        for key, case, segment in zip(series_rows, cases.values(), segment_rows, strict=True)
    ]
    if rows:
        connection.execute(points.insert(), rows)
    own = sa.select(points.c.series).where(points.c.run == run)
    newer = series.update().where(series.c.id.in_(own), series.c.last_at <= at)
    connection.execute(newer, {"last_at": at})


def _note_measures(
    connection: sa.Connection, found: Iterable[tuple[Case, dict[str, Any]]], ids: dict[str, int]
) -> None:
    """A segment that began with a failure learns what it measures from its first value."""
    valued = {ids[row["key"]]: row["measure"] for case, row in found if case.candidate.value}
    for number, measure in connection.execute(sa.select(*segments.c["id", "measure"])).all():
        if valued.get(number, measure) != measure:
            connection.execute(segments.update().filter_by(id=number), {"measure": valued[number]})


def _by_series_name(
    connection: sa.Connection, result: Result, stream: int
) -> Iterator[tuple[str, Case]]:
    """Pair each case with the name of its series.

    A case that failed early can lack parameters such as the batch size. It then goes into the
    most recent series that match the parameters it does have. An imported case goes on with a
    series that has its id in another spelling, or its alias.
    """
    cases = [case for case in result.cases if case.verdict != "removed"]
    names = {storable(case.id) for case in cases}
    of_stream = series.c.stream == stream
    older: dict[str, list[Any]] = {}
    if any(case.candidate.fault for case in cases):
        for row in connection.execute(sa.select(series).where(of_stream)):
            if row.name not in names:
                older.setdefault(row.workload, []).append(row)
    known = set(connection.scalars(sa.select(series.c.name).where(of_stream)))
    unclaimed = {plain_spelling(name): name for name in sorted(known - names)}
    aliases = Counter(case.alias for case in cases)
    for case in cases:
        own = [case.id, case.alias] if case.alias and aliases[case.alias] == 1 else [case.id]
        spellings = (unclaimed.pop(plain_spelling(storable(each)), None) for each in own)
        if storable(case.id) not in known and (name := next(filter(None, spellings), None)):
            yield name, case
            continue
        rows = older.get(case.workload, []) if case.candidate.fault else []
        rows = [
            row
            for row in rows
            if stored_cases.matches_without_shape(case.params, json.loads(row.params))
        ]
        latest = max((row.last_at for row in rows), default=None)
        for name in [row.name for row in rows if row.last_at == latest] or [storable(case.id)]:
            yield name, case


def _get_or_insert(
    connection: sa.Connection, table: sa.Table, rows: dict[str, dict[str, Any]]
) -> dict[str, int]:
    """Return the id of each row by its key, after inserting the rows that are missing."""
    ids: dict[str, int] = {}
    keys = list(rows)
    for start in range(0, len(keys), _KEYS_PER_QUERY):
        batch = keys[start : start + _KEYS_PER_QUERY]
        query = sa.select(table.c.key, table.c.id).where(table.c.key.in_(batch))
        ids |= {row.key: row.id for row in connection.execute(query)}
        if missing := [rows[key] | {"key": key} for key in batch if key not in ids]:
            connection.execute(table.insert(), missing)
            ids |= {row.key: row.id for row in connection.execute(query)}
    return ids
