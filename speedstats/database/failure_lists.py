"""Keeps the points that lists of failures imply: a case that a list leaves out passes."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from speedstats.database.tables import points, runs

_PAUSE_S, _LONGEST_S = 12 * 3600, 48 * 3600


def whole_lists(connection: sa.Connection, stream: int) -> list[list[int]]:
    """Group the ids of the stream's lists, oldest first. A list may come in several files.

    Files are parts of one list if they are of one build, are close in time, and share no case.
    """
    return [[run.id for run in parts] for parts, _ in _groups(connection, stream)]


def fill_in_passes(connection: sa.Connection, stream: int) -> None:
    """Give each case that any of the stream's lists names a passing point in all the others."""
    in_lists = points.c.run.in_(sa.select(runs.c.id).where(*_are_lists(stream)))
    connection.execute(points.delete().where(in_lists, points.c.status == "ok"))
    groups = _groups(connection, stream)
    segments = {series: segment for _, listed in groups for series, segment in listed.items()}
    passes = [
        {"series": series, "run": parts[-1].id, "segment": segments[series]}
        for parts, listed in groups
        for series in segments.keys() - listed.keys()
    ]
    if passes:
        connection.execute(points.insert().values(status="ok", is_excused=False), passes)


def _groups(connection: sa.Connection, stream: int) -> list[tuple[list[Any], dict[int, int]]]:
    """Return each whole list's runs, and the segment of each series that it names."""
    lists = sa.select(*runs.c["id", "at", "sha", "version"]).where(*_are_lists(stream))
    named = sa.select(points.c.series, points.c.segment).where(points.c.status != "ok")
    groups: list[tuple[list[Any], dict[int, int]]] = []
    for run in connection.execute(lists.order_by(runs.c.at, runs.c.id)).all():
        own = {p.series: p.segment for p in connection.execute(named.where(points.c.run == run.id))}
        parts, listed = groups[-1] if groups else ([], {})
        if parts and continues_build(parts, run) and listed.keys().isdisjoint(own):
            parts.append(run)
            listed |= own
        else:
            groups.append(([run], own))
    return groups


def continues_build(parts: Sequence[Any], run: Any) -> bool:
    """Tell whether a run is of the same build as those before it, and follows them closely."""
    is_soon = run.at - parts[-1].at < _PAUSE_S and run.at - parts[0].at < _LONGEST_S
    return bool(is_soon and (run.sha, run.version) == (parts[0].sha, parts[0].version))


def _are_lists(stream: int) -> list["sa.ColumnElement[bool]"]:
    return [runs.c.stream == stream, runs.c.is_failure_list == sa.true()]
