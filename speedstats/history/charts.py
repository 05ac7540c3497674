"""Builds the JSON data for the charts on the trends page."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from speedstats.core.text import one_line
from speedstats.database import tables
from speedstats.history import alerts, queries, wording
from speedstats.history.queries import Point
from speedstats.history.records import RATIO, Segment
from speedstats.history.segmented_trends import segmented_trend
from speedstats.plan import axes
from speedstats.reports.verdicts import STATUSES
from speedstats.results.builds import range_url
from speedstats.results.records import FAILED_STATUSES

Describe = Callable[[Segment, int], str]
"""This describes a segment, given the id of a run that has a point in it."""
_CHARTED_RUNS = 500
_DISPLAY_UNITS = {"s": {"s": 1, "ms": 1e-3, "µs": 1e-6, "ns": 1e-9}, "B": {"GB": 1e9, "MB": 1e6}}


def series_index(connection: sa.Connection, stream_id: int) -> list[dict[str, Any]] | None:
    """List the series of a stream, with alerts first. Return None if there is no such stream."""
    if not (stream := next((s for s in queries.streams(connection) if s.id == stream_id), None)):
        return None
    alerted: dict[str, list[int]] = {}
    for alert in alerts.open_alerts(connection, stream):
        for name in alert.finding.cases:
            alerted.setdefault(name, []).append(alert.id)
    found = queries.series_of(connection, stream_id)
    return [
        {
            "id": each.id,
            "name": each.name,
            "axes": {"workload": each.workload} | {k: axes.text(v) for k, v in each.params.items()},
            "alerts": alerted.get(each.name, []),
        }
        for each in sorted(found, key=lambda each: (each.name not in alerted, each.is_valueless))
    ]


def chart(
    connection: sa.Connection,
    series_id: int,
    describe: Describe = lambda segment, _: segment.description,
) -> dict[str, Any] | None:
    """Return the points and changes of one series, or None if there is no such series."""
    query = sa.select(tables.streams).where(tables.series.c.stream == tables.streams.c.id)
    if not (stream := connection.execute(query.where(tables.series.c.id == series_id)).first()):
        return None
    runs = {run.id: run for run in queries.runs_of(connection, stream.id, _CHARTED_RUNS)}
    points = dict(queries.points_by_series(connection, [series_id], runs)).get(series_id, [])
    segments = queries.segments(connection, {point.segment for point in points})
    valued = [point for point in points if point.level is not None]
    last = segments[valued[-1].segment] if valued else None
    factor, unit = _scale(valued[-1], last) if last else (1, "")

    def value(point: Point, level: float | None) -> float | None:
        segment = segments[point.segment]
        if level is None or last is None or segment.unit != last.unit:
            return None
        return float(f"{factor * segment.value_of(level):.5g}")

    values = [value(point, point.level) for point in points]
    ends = [sorted(filter(None, (value(p, p.low), value(p, p.high)))) for p in points]
    own_runs = [runs[point.run] for point in points]
    tolerance = stream.tolerance or [*runs.values()][-1].tolerance
    return {
        "label": _label(last, unit),
        "times": [run.at for run in own_runs],
        "values": values,
        "lows": [each[0] if each else None for each in ends],
        "highs": [each[-1] if each else None for each in ends],
        "texts": [_text(*each, unit) for each in zip(points, values, ends, strict=True)],
        "runs": [run.key for run in own_runs],
        "names": [wording.run_name(run) for run in own_runs],
        "commits": [range_url(run.commits_url, run.sha) for run in own_runs],
        "failed": [n for n, point in enumerate(points) if point.status in FAILED_STATUSES],
        "marks": list(_marks(points, segments, tolerance, describe)),
    }


def _marks(
    points: Sequence[Point], segments: dict[int, Segment], tolerance: float, describe: Describe
) -> Iterator[tuple[int, str, str]]:
    """Yield the position, the kind and a description of each change."""
    numbers = [n for n, point in enumerate(points) if point.level is not None]
    if not numbers:
        return
    valued = [points[n] for n in numbers]
    seen = {valued[0].segment}
    for number, point in zip(numbers, valued, strict=True):
        if point.segment not in seen:
            seen.add(point.segment)
            description = describe(segments[point.segment], point.run)
            yield number, "segment", one_line(f"A new segment: {description}.")
    for shift in (each.shift for each in segmented_trend(valued, segments, tolerance).shifts):
        kind = "slower" if shift.after < shift.before else "faster"
        size = math.expm1(abs(shift.after - shift.before))
        how = "A drift" if shift.is_drift else "A step"
        yield numbers[shift.first_after], kind, f"{how}: {size:.0%} {kind}."


def _scale(point: Point, segment: Segment) -> tuple[float, str]:
    """Choose a readable unit for the point. Return the factor to multiply by, and the unit."""
    for unit, size in _DISPLAY_UNITS.get(segment.unit, {}).items():
        if segment.value_of(point.level or 0) >= size:
            return 1 / size, unit
    return 1, segment.unit


def _label(segment: Segment | None, unit: str) -> str:
    if segment is None or unit == RATIO:
        return "relative speed" if segment else ""
    return one_line(f"{unit or 'value'}, {segment.better} is better")


def _text(point: Point, value: float | None, ends: list[float], unit: str) -> str:
    if value is None:
        status = "no value" if point.status == "ok" else STATUSES[point.status]
        return one_line(": ".join(filter(None, [status, point.signature])))
    interval = f" ({ends[0]:.4g}–{ends[-1]:.4g})" if ends else ""
    return one_line(f"{value:.4g}{interval} {'' if unit == RATIO else unit}")
