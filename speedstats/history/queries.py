"""Reads streams, runs, series and points from the history's tables."""

import itertools
import json
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from speedstats.database import tables
from speedstats.database.tables import points, runs, series
from speedstats.history.records import Run, Segment, Series, Stream
from speedstats.results.records import Status

_SERIES_AT_ONCE = 200


class Point(NamedTuple):
    """A point is one case in one run. Its levels are logarithms, and higher is better."""

    series: int
    run: int
    status: Status
    is_excused: bool
    segment: int
    level: float | None
    low: float | None
    high: float | None
    signature: str | None


def streams(connection: sa.Connection) -> list[Stream]:
    query = sa.select(tables.streams).order_by("branch", "configuration")
    return [Stream(**row) for row in connection.execute(query).mappings()]


def runs_where(
    connection: sa.Connection, *conditions: "sa.ColumnElement[bool]", limit: int | None = None
) -> list[Run]:
    """Return the latest `limit` runs that match, oldest first."""
    query = sa.select(runs).where(*conditions).order_by(runs.c.at.desc(), runs.c.id.desc())
    return [Run(**row) for row in connection.execute(query.limit(limit)).mappings()][::-1]


def runs_of(connection: sa.Connection, stream: int, limit: int | None = None) -> list[Run]:
    return runs_where(connection, runs.c.stream == stream, limit=limit)


def find_run(connection: sa.Connection, name: str) -> Run | None:
    """Find a run by its key, or by the `run_id` of its result."""
    if not (name and name.isprintable()):
        return None
    for column in (runs.c.key, runs.c.run_id):
        if found := runs_where(connection, column == name, limit=1):
            return found[0]
    return None


def series_of(connection: sa.Connection, stream: int) -> list[Series]:
    query = sa.select(*series.c["id", "name", "workload", "params", "is_valueless"])
    rows = connection.execute(query.where(series.c.stream == stream).order_by(series.c.id))
    return [Series(**{**row, "params": json.loads(row["params"])}) for row in rows.mappings()]


def segments(connection: sa.Connection, ids: set[int] | None = None) -> dict[int, Segment]:
    query = sa.select(tables.segments)
    query = query if ids is None else query.where(tables.segments.c.id.in_(ids))
    return {row["id"]: Segment(**row) for row in connection.execute(query).mappings()}


def points_by_series(
    connection: sa.Connection, series_ids: Sequence[int], run_ids: Iterable[int]
) -> Iterator[tuple[int, list[Point]]]:
    """Yield each series' id and its points in the order of `run_ids`. Batches limit the memory."""
    positions = {run: number for number, run in enumerate(run_ids)}
    query = sa.select(points).where(points.c.run >= min(positions, default=0)).order_by("series")
    for start in range(0, len(series_ids), _SERIES_AT_ONCE):
        in_batch = points.c.series.in_(series_ids[start : start + _SERIES_AT_ONCE])
        found = map(Point._make, connection.execute(query.where(in_batch)).all())
        for number, own in itertools.groupby(found, lambda point: point.series):
            if kept := [point for point in own if point.run in positions]:
                yield number, sorted(kept, key=lambda point: positions[point.run])


def latest_points(connection: sa.Connection, stream: int, since: float) -> dict[int, Point]:
    is_last = sa.and_(points.c.series == series.c.id, points.c.run == series.c.last_run)
    query = sa.select(points).join(series, is_last)
    query = query.where(series.c.stream == stream, series.c.last_at >= since)
    return {row.series: Point._make(row) for row in connection.execute(query).all()}
