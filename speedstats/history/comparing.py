"""Compares two sets of the history's runs by their points, which is quick for any size of run."""

import math
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import sqlalchemy as sa

from speedstats.causes.changes import with_causes
from speedstats.core.errors import InputError
from speedstats.core.records import replace
from speedstats.core.text import counted
from speedstats.formats.entries import BLANK_CASE
from speedstats.history import documents, queries, release_rules
from speedstats.history.points import point_of, segment_of
from speedstats.history.queries import Point
from speedstats.history.readings import latest_readings
from speedstats.history.records import RATIO, Run, Segment, Series
from speedstats.history.release_rules import Cell
from speedstats.method import stored_cases, verdict
from speedstats.reports import findings
from speedstats.reports.change import SPEED, size_text
from speedstats.results.records import Case, Fault, Marker, Measurement, Result, Settings


class Value(NamedTuple):
    series: Series
    point: Point
    segment: Segment
    run: str


class Row(NamedTuple):
    name: str
    before: Value | None
    after: Value | None
    cell: Cell


@dataclass(frozen=True)
class Comparison:
    rows: list[Row]
    """New failures are first, and then the largest changes in either direction."""
    tone: Marker
    sentences: list[str]


def compare(connection: sa.Connection, first: Sequence[Run], second: Sequence[Run]) -> Comparison:
    segments, tolerance = queries.segments(connection), second[-1].tolerance
    before, after = (_values(connection, runs, segments) for runs in (first, second))
    rows = [
        Row(
            name,
            before.get(name),
            after.get(name),
            _cell(before.get(name), after.get(name), tolerance),
        )
        for name in sorted(before | after)
    ]
    rows.sort(key=lambda row: _order(row.cell))
    cases = tuple(map(_case, rows))
    settings = Settings(tolerance=tolerance)
    diff = Result(kind="diff", outcome="pass", complete=True, settings=settings, cases=cases)
    tally = release_rules.tally(row.cell for row in rows) or "none"
    return Comparison(
        rows,
        verdict.worst(row.cell.marker for row in rows if row.cell.marker) or "unsure",
        [
            f"Of {counted(len(rows), 'case')}: {tally}.",
            *_mean(cases),
            *findings.sentences(with_causes(diff)),
        ],
    )


def _values(
    connection: sa.Connection, runs: Sequence[Run], segments: dict[int, Segment]
) -> dict[str, Value]:
    if runs[0].stream:
        found = latest_readings(connection, runs).values()
        return {s.name: Value(s, point, segments[point.segment], r.key) for s, point, r in found}
    # A pull request's run is in no series, so its points are made from its result.
    values: dict[str, Value] = {}
    for run in runs:
        result = documents.read_result(connection, run.id)
        for case in result.cases:
            point = Point(series=0, run=run.id, segment=0, **point_of(case, result))
            segment = Segment(id=0, **segment_of(case, result))
            series = Series(
                id=0,
                name=case.id,
                workload=case.workload,
                params=case.params,
                is_valueless=stored_cases.is_valueless(case),
            )
            if (other := values.get(case.id)) and other.segment.key != segment.key:
                raise InputError(
                    f"Runs {other.run} and {run.key} of {run.place} measured {case.id} on "
                    "different machines or against different references. Give one's key."
                )
            values[case.id] = Value(series, point, segment, run.key)
    return values


def _cell(before: Value | None, after: Value | None, tolerance: float) -> Cell:
    if not (before and after):
        return Cell(None, "added") if after else Cell("unsure", "no longer run")
    old, new = before.segment, after.segment
    measure = None if after.series.is_valueless else new.measure
    cell = release_rules.judge(
        before.point._replace(segment=after.point.segment), after.point, tolerance, measure
    )
    if old.key == new.key or not cell.speed:
        return cell
    # Values from two machines can be set side by side, but ratios to two references cannot.
    if RATIO in (old.unit, new.unit) or (old.unit, old.better) != (new.unit, new.better):
        return release_rules.INCOMPARABLE
    return cell._replace(marker="unsure", word=f"{cell.word} on another workload or machine")


def _order(cell: Cell) -> tuple[int, float]:
    if cell.speed:
        return 1 if cell.verdict in ("slower", "faster") else 3, -abs(math.log(cell.speed.estimate))
    is_news = cell.marker == "unsure" or cell.word in ("fixed", "added")
    return 0 if cell.marker == "fail" else 2 if is_news else 4, 0


def _case(row: Row) -> Case:
    """Give a row the form in which its causes are looked for."""
    side, cell = row.after or row.before, row.cell
    assert side
    case = replace(
        BLANK_CASE, id=row.name, workload=side.series.workload, params=side.series.params
    )
    if cell == release_rules.NEW_FAILURE:
        text = side.point.signature or side.point.status
        failed = Measurement(status=side.point.status, fault=Fault(message=text, signature=text))
        return replace(case, candidate=failed, verdict="failed", failure="new")
    if cell.speed and side.segment.measure == "speed":
        return replace(
            case,
            relative_speed=cell.speed,
            verdict=cell.verdict,
            confirmed=cell.speed.low is not None,
        )
    return case if row.after else replace(case, verdict="removed")


def _mean(cases: Sequence[Case]) -> Iterator[str]:
    speeds = [case.relative_speed.estimate for case in cases if case.relative_speed]
    if len(speeds) > 1:
        change = size_text(statistics.geometric_mean(speeds), SPEED)
        yield f"Geometric mean of {len(speeds):,} speeds: {change}."
