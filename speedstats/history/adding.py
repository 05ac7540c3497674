"""Adding a run to the history, whole or not at all."""

import hashlib
import json
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from speedstats.core.digests import digest
from speedstats.core.errors import InputError
from speedstats.database.engine import writing
from speedstats.database.tables import documents, points, runs, segments, series, streams
from speedstats.formats.entries import moment
from speedstats.history.documents import pack
from speedstats.history.points import plain, point_of, segment_of
from speedstats.history.records import Placement
from speedstats.method import stored_cases
from speedstats.reports import outcome
from speedstats.results import builds, store
from speedstats.results.records import Case, Result

_AHEAD_S = 2 * 24 * 3600
_NAME_CHARACTERS = 200
_BATCH = 5000


@dataclass(frozen=True)
class Added:
    key: str
    is_new: bool


def add_run(engine: sa.Engine, result: Result, placement: Placement) -> Added:
    row, packed = run_row(result, placement), pack(result)
    with writing(engine) as connection:
        return Added(row["key"], insert_run(connection, result, row, packed))


def run_row(result: Result, placement: Placement) -> dict[str, Any]:
    """Raises InputError."""
    side = result.candidate
    faults = [each.fault.message for each in (side, result.baseline) if each and each.fault]
    if not (result.cases or faults):
        raise InputError("It has no case, so there is nothing to add.")
    if len({case.id for case in result.cases}) < len(result.cases):
        raise InputError("It has two cases with one id. Repeat the run that wrote it.")
    date = moment(placement.date or result.started_at)
    at = datetime.fromisoformat(date).timestamp() if date else time.time()
    if (placement.date and not date) or not 0 <= at <= time.time() + _AHEAD_S:
        raise InputError(
            f"Its date, {(placement.date or date)[:40]!r}, is no past one. "
            "Give --date, like 2026-03-31 or 2026-03-31T02:00+01:00."
        )
    if not (0 <= (placement.pull or 0) < 2**31 and placement.branch):
        raise InputError("Its branch is empty, or its pull request's number is out of range.")
    names = {
        "branch": placement.branch,
        "configuration": placement.configuration,
        "sha": placement.commit or (builds.commit_of(side) if side else ""),
        "version": placement.version or builds.release_of(side),
    }
    names = {key: plain(text[:_NAME_CHARACTERS]) for key, text in names.items()}
    values = sorted((c.id, c.candidate.status, c.candidate.value or 0) for c in result.cases)
    # An imported file is the same run wherever it lies, and however it was judged.
    own_id = "" if stored_cases.is_stored(result) else result.run_id
    identity = store.encode([values, names, date, placement.pull, own_id])
    summary, reference = outcome.summarize(result), result.baseline
    url = placement.commits_url or builds.home_of(side)
    is_versioned = (
        result.kind == "compare" and side and reference and side.framework == reference.framework
    )
    return names | {
        "key": hashlib.sha256(identity).hexdigest()[:16],
        "run_id": plain(result.run_id[:_NAME_CHARACTERS]),
        "pull": placement.pull,
        "at": at,
        "commits_url": url if re.fullmatch(r"https?://[\w.:/~-]{1,300}", url, re.ASCII) else "",
        "reference_version": plain(builds.release_of(reference)[:_NAME_CHARACTERS])
        if is_versioned
        else "",
        "tolerance": result.settings.tolerance,
        "fault": plain(faults[0][:2000]) if faults else "",
        "tone": summary.tone,
        "headline": plain(f"{summary.headline} {summary.detail}"),
        "size": len(result.cases),
    }


def insert_run(
    connection: sa.Connection, result: Result, row: dict[str, Any], packed: dict[str, bytes]
) -> bool:
    """False if it is there already. The transaction must be a writing one."""
    if connection.scalar(sa.select(runs.c.id).where(runs.c.key == row["key"])):
        return False
    stream = None if row["pull"] else _stream(connection, row["branch"], row["configuration"])
    added = connection.execute(runs.insert().returning(runs.c.id), row | {"stream": stream})
    run = added.scalar_one()
    connection.execute(documents.insert(), packed | {"run": run})
    if stream:
        connection.execute(streams.update().where(streams.c.id == stream), {"last_added": run})
        _insert_points(connection, result, stream, run, row["at"])
    return True


def _stream(connection: sa.Connection, branch: str, configuration: str) -> int:
    names = {"branch": branch, "configuration": configuration}
    found: int | None = connection.scalar(sa.select(streams.c.id).filter_by(**names))
    fresh = names | {"last_added": 0, "last_checked": 0}
    return found or connection.execute(streams.insert().returning(streams.c.id), fresh).scalar_one()


def _insert_points(
    connection: sa.Connection, result: Result, stream: int, run: int, at: float
) -> None:
    cases = dict(_named(connection, result, stream))
    known = {
        digest(stream, name): {
            "stream": stream,
            "name": name,
            "workload": plain(case.workload or name),
            "params": json.dumps(case.params),
            "is_valueless": stored_cases.is_valueless(case),
            "last_at": at,
            "last_run": run,
        }
        for name, case in cases.items()
    }
    of_case = [segment_of(case, result) for case in cases.values()]
    series_ids = _ids(connection, series, known)
    segment_ids = _ids(connection, segments, {each["key"]: each for each in of_case})
    rows = [
        point_of(case, result)
        | {"series": series_ids[key], "run": run, "segment": segment_ids[segment["key"]]}
        for key, case, segment in zip(known, cases.values(), of_case, strict=True)
    ]
    if rows:
        connection.execute(points.insert(), rows)
    own = sa.select(points.c.series).where(points.c.run == run)
    newer = series.update().where(series.c.id.in_(own), series.c.last_at <= at)
    connection.execute(newer, {"last_at": at, "last_run": run})


def _named(connection: sa.Connection, result: Result, stream: int) -> Iterator[tuple[str, Case]]:
    """Each case under the name of its series. One that failed early may stand for several."""
    cases = [case for case in result.cases if case.verdict != "removed"]
    own = {plain(case.id) for case in cases}
    older: dict[str, list[Any]] = {}
    if any(case.candidate.fault for case in cases):
        query = sa.select(series.c.workload, series.c.name, series.c.params, series.c.last_at)
        for row in connection.execute(query.where(series.c.stream == stream)):
            if row.name not in own:
                older.setdefault(row.workload, []).append(row)
    for case in cases:
        rows = older.get(case.workload, []) if case.candidate.fault else []
        fuller = [
            row for row in rows if stored_cases.stands_for(case.params, json.loads(row.params))
        ]
        latest = max((row.last_at for row in fuller), default=None)
        for name in [row.name for row in fuller if row.last_at == latest] or [plain(case.id)]:
            yield name, case


def _ids(
    connection: sa.Connection, table: sa.Table, rows: dict[str, dict[str, Any]]
) -> dict[str, int]:
    """By key. Those that are not there yet are added."""

    def look_up(keys: list[str]) -> dict[str, int]:
        query = sa.select(table.c.key, table.c.id)
        parts = (keys[start : start + _BATCH] for start in range(0, len(keys), _BATCH))
        return {
            k: n
            for part in parts
            for k, n in connection.execute(query.where(table.c.key.in_(part)))
        }

    found = look_up([*rows])
    if fresh := [key for key in rows if key not in found]:
        connection.execute(table.insert(), [rows[key] | {"key": key} for key in fresh])
    return found | look_up(fresh)
