"""Finds the latest reading of each case in a set of runs, however many files they came in."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from speedstats.history import queries
from speedstats.history.queries import Point
from speedstats.history.records import Run, Series


class Reading(NamedTuple):
    series: Series
    point: Point
    run: Run


Key = tuple[str, bool]
"""A key is a case's name, and whether the case has only a status and no value."""


def latest_readings(connection: sa.Connection, runs: Sequence[Run]) -> dict[Key, Reading]:
    """Read runs of one stream, oldest first. An empty reading does not replace an earlier one."""
    if not (runs and runs[0].stream):
        return {}
    series = {each.id: each for each in queries.series_of(connection, runs[0].stream)}

    def is_enough(points: Sequence[Point]) -> bool:
        last = points[-1]
        is_blank = last.status == "ok" and last.level is None
        return last.status != "missing" and (series[last.series].is_valueless or not is_blank)

    by_id, found = {run.id: run for run in runs}, {}
    for number, own in newest_points(connection, [*series], runs, is_enough).items():
        point, case = own[-1] if is_enough(own) else own[0], series[number]
        found[case.name, case.is_valueless] = Reading(case, point, by_id[point.run])
    return found


def newest_points(
    connection: sa.Connection,
    series_ids: Sequence[int],
    runs: Sequence[Run],
    is_enough: Callable[[Sequence[Point]], bool],
) -> dict[int, list[Point]]:
    """Collect each series' points in those runs, from the newest back, until it has enough."""
    found: dict[int, list[Point]] = {}
    waiting, left = {*series_ids}, [run.id for run in runs]

    def take(point: Point) -> None:
        found.setdefault(point.series, []).append(point)
        if is_enough(found[point.series]):
            waiting.remove(point.series)

    # Whole runs are read while most of their points are wanted, and the rest by series.
    while waiting and left:
        points = queries.points_of_run(connection, left.pop())
        wanted = [point for point in points if point.series in waiting]
        for point in wanted:
            take(point)
        if 2 * len(wanted) < len(points):
            break
    for number, own in queries.points_by_series(connection, sorted(waiting), left):
        for point in reversed(own):
            if number in waiting:
                take(point)
    return found
