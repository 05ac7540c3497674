"""Builds the failures page: a row for each workload, and a column for each mix of settings."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa

from speedstats.database.tables import runs
from speedstats.history import queries
from speedstats.history.queries import Point
from speedstats.history.records import Series
from speedstats.reports.verdicts import STATUSES
from speedstats.results.records import FAILED_STATUSES

_AXES = ("suite", "device", "dtype", "mode", "scenario")
_RECENT_S = 7 * 24 * 3600
_MAX_ROWS, _MAX_COLUMNS, _MAX_SIGNATURES = 100, 40, 10


def matrices(connection: sa.Connection) -> Iterator[dict[str, Any]]:
    """Yield a matrix for each stream in which a case failed in its latest run."""
    for stream in queries.streams(connection):
        since = queries.runs_of(connection, stream.id, 1)[0].at - _RECENT_S
        points = queries.latest_points(connection, stream.id, since)
        failed = [point for point in points.values() if point.status in FAILED_STATUSES]
        if not failed:
            continue
        series = [each for each in queries.series_of(connection, stream.id) if each.id in points]
        axes = [axis for axis in _AXES if len({each.params.get(axis) for each in series}) > 1]
        cells: dict[str, dict[str, list[tuple[Series, Point]]]] = {}
        for each in series:
            column = " ".join(str(each.params[axis]) for axis in axes if axis in each.params)
            row = cells.setdefault(each.workload, {})
            row.setdefault(column, []).append((each, points[each.id]))
        models = sorted({s.workload for s in series if points[s.id].status in FAILED_STATUSES})
        columns = sorted({column for model in models for column in cells[model]})[:_MAX_COLUMNS]
        found = queries.runs_where(connection, runs.c.id.in_({point.run for point in failed}))
        keys = {run.id: run.key for run in found}
        signatures = Counter(point.signature or point.status for point in failed)
        yield {
            "stream": stream,
            "columns": columns,
            "rows": [
                (model, [_cell(cells[model].get(column, []), keys) for column in columns])
                for model in models[:_MAX_ROWS]
            ],
            "more": max(len(models) - _MAX_ROWS, 0),
            "signatures": signatures.most_common(_MAX_SIGNATURES),
        }


def _cell(own: list[tuple[Series, Point]], keys: dict[int, str]) -> dict[str, Any]:
    failed = [(series, point) for series, point in own if point.status in FAILED_STATUSES]
    if not failed:
        return {"text": "ok" if any(point.status == "ok" for _, point in own) else "–"}
    series, point = min(failed, key=lambda each: each[1].is_excused)
    share = f", {len(failed)} of {len(own)}" if len(own) > 1 else ""
    return {
        "text": f"{STATUSES[point.status]}{share}{' (known)' if point.is_excused else ''}",
        "is_excused": point.is_excused,
        "run": keys[point.run],
        "case": series.name,
        "signature": point.signature or "",
    }
