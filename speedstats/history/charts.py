"""Builds the JSON data for the charts on the trends page."""

import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import msgspec
import sqlalchemy as sa

from speedstats.core.text import one_line
from speedstats.database import tables
from speedstats.history import alerts, queries, wording
from speedstats.history.queries import Point
from speedstats.history.records import RATIO, Run, Segment
from speedstats.history.segmented_trends import segmented_trend
from speedstats.history.suite_means import SuiteMeans
from speedstats.plan import axes
from speedstats.reports.quantities import number_text
from speedstats.reports.verdicts import STATUSES
from speedstats.results.builds import range_url
from speedstats.results.records import FAILED_STATUSES

Describe = Callable[[Segment, int], str]
"""This describes a segment, given the id of a run that has a point in it."""
_CHARTED_RUNS = 500
_DAY_S = 24 * 3600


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
    factor, unit = (
        wording.display_unit(last.value_of(valued[-1].level or 0), last.unit) if last else (1, "")
    )

    def value(point: Point, level: float | None) -> float | None:
        segment = segments[point.segment]
        if level is None or last is None or segment.unit != last.unit:
            return None
        return float(f"{factor * segment.value_of(level):.5g}")

    values = [value(point, point.level) for point in points]
    ends = [sorted(filter(None, (value(p, p.low), value(p, p.high)))) for p in points]
    own_runs = [runs[point.run] for point in points]
    tolerance = stream.tolerance or [*runs.values()][-1].tolerance
    return _of_runs(own_runs) | {
        "label": _label(last, unit),
        "values": values,
        "lows": [each[0] if each else None for each in ends],
        "highs": [each[-1] if each else None for each in ends],
        "texts": [_text(*each, unit) for each in zip(points, values, ends, strict=True)],
        "failed": [n for n, point in enumerate(points) if point.status in FAILED_STATUSES],
        "marks": list(_marks(points, segments, tolerance, describe)),
    }


def suite_chart(connection: sa.Connection, stream_id: int) -> dict[str, Any]:
    """Return the suite's geometric mean, as the last check found it."""
    query = sa.select(tables.streams.c.suite_means).where(tables.streams.c.id == stream_id)
    stored = connection.scalar(query)
    means = msgspec.json.decode(stored, type=SuiteMeans) if stored else SuiteMeans({}, False)
    runs = [
        r for r in queries.runs_of(connection, stream_id, _CHARTED_RUNS) if r.key in means.levels
    ]
    values = [math.exp(means.levels[run.key]) for run in runs]
    return _of_runs(runs) | {
        "label": "relative speed" if means.is_relative else "speed, first run = 1",
        "values": values,
        "lows": values,
        "highs": values,
        "texts": [*map(number_text, values)],
        "failed": [],
        "marks": [],
    }


def _of_runs(runs: Sequence[Run]) -> dict[str, Any]:
    return {
        "times": _apart([run.at for run in runs]),
        "runs": [run.key for run in runs],
        "names": [wording.run_name(run) for run in runs],
        "commits": [range_url(run.commits_url, run.sha) for run in runs],
    }


def _apart(times_s: Sequence[float]) -> list[float]:
    """Spread runs with the same time over the rest of their day, so that each can be chosen."""
    counts, found = Counter(times_s), list[float]()
    for time_s, next_s in itertools.pairwise([*counts, math.inf]):
        room_s = min(next_s - time_s, _DAY_S - time_s % _DAY_S)
        found += (time_s + room_s * n / counts[time_s] for n in range(counts[time_s]))
    return found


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
    for each in segmented_trend(valued, segments, tolerance).shifts:
        shift, speed = each.shift, math.exp(each.shift.after - each.shift.before)
        size = wording.change_text(speed, segments[each.segment].measure)
        how = "A drift" if shift.is_drift else "A step"
        yield numbers[shift.first_after], "slower" if speed < 1 else "faster", f"{how}: {size}."


def _label(segment: Segment | None, unit: str) -> str:
    if segment is None or unit == RATIO:
        is_speed = segment and segment.measure == "speed"
        return "relative speed" if is_speed else "ratio, higher is better" if segment else ""
    return one_line(f"{unit or 'value'}, {segment.better} is better")


def _text(point: Point, value: float | None, ends: list[float], unit: str) -> str:
    if value is None:
        status = "no value" if point.status == "ok" else STATUSES[point.status]
        return one_line(": ".join(filter(None, [status, point.signature])))
    interval = f" ({number_text(ends[0])}–{number_text(ends[-1])})" if ends else ""
    return one_line(f"{number_text(value)}{interval} {'' if unit == RATIO else unit}")
