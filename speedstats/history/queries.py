"""Reads streams, runs, series and points from the history's tables."""

import dataclasses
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
    query = sa.select(*(tables.streams.c[field.name] for field in dataclasses.fields(Stream)))
    query = query.order_by(tables.streams.c.branch != "main", "branch", "configuration")
    return [Stream(**row) for row in connection.execute(query).mappings()]


def runs_where(
    connection: sa.Connection,
    *conditions: "sa.ColumnElement[bool]",
    limit: int | None = None,
    skip: int = 0,
) -> list[Run]:
    """Return the latest `limit` runs that match, but for the `skip` latest, oldest first."""
    query = sa.select(runs).where(*conditions).order_by(runs.c.at.desc(), runs.c.id.desc())
    rows = connection.execute(query.limit(limit).offset(skip)).mappings()
    return [Run(**row) for row in rows][::-1]


def count(connection: sa.Connection, table: sa.Table, *conditions: "sa.ColumnElement[bool]") -> int:
    return connection.scalar(sa.select(sa.func.count()).select_from(table).where(*conditions)) or 0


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
    return [
        Series(
            id=number, name=name, workload=workload, params=json.loads(params), is_valueless=flag
        )
        for number, name, workload, params, flag in rows.all()
    ]


def segments(connection: sa.Connection, ids: set[int] | None = None) -> dict[int, Segment]:
    query = sa.select(tables.segments)
    query = query if ids is None else query.where(tables.segments.c.id.in_(ids))
    return {row["id"]: Segment(**row) for row in connection.execute(query).mappings()}


def points_by_series(
    connection: sa.Connection, series_ids: Sequence[int], run_ids: Iterable[int]
) -> Iterator[tuple[int, list[Point]]]:
    """Yield each series' id and its points in the order of `run_ids`. Batches limit the memory."""
    positions = {run: number for number, run in enumerate(run_ids)}
    in_range = points.c.run.between(min(positions, default=0), max(positions, default=0))
    query = sa.select(points).where(in_range).order_by("series")
    for start in range(0, len(series_ids), _SERIES_AT_ONCE):
        in_batch = points.c.series.in_(series_ids[start : start + _SERIES_AT_ONCE])
        found = map(Point._make, connection.execute(query.where(in_batch)).all())
        for number, own in itertools.groupby(found, lambda point: point.series):
            if kept := [point for point in own if point.run in positions]:
                yield number, sorted(kept, key=lambda point: positions[point.run])


def points_of_run(connection: sa.Connection, run: int) -> list[Point]:
    return [
        *map(Point._make, connection.execute(sa.select(points).where(points.c.run == run)).all())
    ]
