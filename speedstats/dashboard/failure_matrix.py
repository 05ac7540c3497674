"""The failure matrix: workloads down, and suite, device, dtype, mode and scenario across."""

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
_MOST_ROWS, _MOST_COLUMNS, _MOST_SIGNATURES = 100, 40, 10


def matrices(connection: sa.Connection) -> list[dict[str, Any]]:
    return list(_matrices(connection))


def _matrices(connection: sa.Connection) -> Iterator[dict[str, Any]]:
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
            cells.setdefault(each.workload, {}).setdefault(column, []).append(
                (each, points[each.id])
            )
        models = sorted(
            {each.workload for each in series if points[each.id].status in FAILED_STATUSES}
        )
        columns = sorted({column for model in models for column in cells[model]})[:_MOST_COLUMNS]
        found = queries.runs_where(connection, runs.c.id.in_({point.run for point in failed}))
        keys = {run.id: run.key for run in found}
        yield {
            "stream": stream,
            "columns": columns,
            "rows": [
                (model, [_cell(cells[model].get(column, []), keys) for column in columns])
                for model in models[:_MOST_ROWS]
            ],
            "more": max(len(models) - _MOST_ROWS, 0),
            "signatures": Counter(p.signature or p.status for p in failed).most_common(
                _MOST_SIGNATURES
            ),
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
