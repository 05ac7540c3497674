"""Looking things up in the history."""

import itertools
import json
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from speedstats.database import tables
from speedstats.database.tables import points, runs, series
from speedstats.history.records import Run, Segment, Series, Stream
from speedstats.results.records import Status

_SERIES_AT_ONCE = 200


class Point(NamedTuple):
    """The levels are logarithms, and higher is better."""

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
    connection: sa.Connection, *conditions: "sa.ColumnElement[bool]", most: int | None = None
) -> list[Run]:
    """The newest, oldest first."""
    query = sa.select(runs).where(*conditions).order_by(runs.c.at.desc(), runs.c.id.desc())
    return [Run(**row) for row in connection.execute(query.limit(most)).mappings()][::-1]


def runs_of(connection: sa.Connection, stream: int, most: int | None = None) -> list[Run]:
    return runs_where(connection, runs.c.stream == stream, most=most)


def find_run(connection: sa.Connection, name: str) -> Run | None:
    """By its key, or by the id in its result."""
    for column in (runs.c.key, runs.c.run_id) if name.isprintable() and name else ():
        if found := runs_where(connection, column == name, most=1):
            return found[0]
    return None


def series_where(connection: sa.Connection, *conditions: "sa.ColumnElement[bool]") -> list[Series]:
    wanted = [
        column for column in series.c if column.name not in ("key", "stream", "last_at", "last_run")
    ]
    rows = connection.execute(sa.select(*wanted).where(*conditions).order_by(series.c.id))
    return [Series(**{**row, "params": json.loads(row["params"])}) for row in rows.mappings()]


def series_of(connection: sa.Connection, stream: int) -> list[Series]:
    return series_where(connection, series.c.stream == stream)


def segments(connection: sa.Connection, ids: set[int] | None = None) -> dict[int, Segment]:
    query = sa.select(tables.segments)
    query = query if ids is None else query.where(tables.segments.c.id.in_(ids))
    return {row["id"]: Segment(**row) for row in connection.execute(query).mappings()}


def points_where(connection: sa.Connection, query: "sa.Select[Any]") -> list[Point]:
    return list(map(Point._make, connection.execute(query).all()))


def points_by_series(
    connection: sa.Connection, wanted: Sequence[Series], in_order: Sequence[Run]
) -> Iterator[tuple[Series, list[Point]]]:
    """Each series with its points of those runs, in their order. A few are in memory at a time."""
    places = {run.id: number for number, run in enumerate(in_order)}
    for start in range(0, len(wanted), _SERIES_AT_ONCE):
        part = {each.id: each for each in wanted[start : start + _SERIES_AT_ONCE]}
        query = sa.select(points).where(points.c.series.in_(part)).order_by(points.c.series)
        found = points_where(connection, query.where(points.c.run >= min(places, default=0)))
        for number, own in itertools.groupby(found, lambda point: point.series):
            if kept := [point for point in own if point.run in places]:
                yield part[number], sorted(kept, key=lambda point: places[point.run])


def latest_points(connection: sa.Connection, stream: int, since: float) -> dict[int, Point]:
    is_last = sa.and_(points.c.series == series.c.id, points.c.run == series.c.last_run)
    query = sa.select(points).join(series, is_last)
    query = query.where(series.c.stream == stream, series.c.last_at >= since)
    return {point.series: point for point in points_where(connection, query)}


def value_of(level: float, segment: Segment) -> float:
    return math.exp(level if segment.better == "higher" else -level)
