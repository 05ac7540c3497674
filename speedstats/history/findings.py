"""Reading one stream's series for what needs attention, one finding for each cause."""

import bisect
import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from speedstats.history import reading
from speedstats.history.reading import Point
from speedstats.history.records import RATIO, Finding, Mark, Run, Segment, Series, Stream, Trouble
from speedstats.judge import schedule
from speedstats.judge.causes import distinctive_values
from speedstats.judge.trends import trend
from speedstats.results.records import (
    FAILED_STATUSES,
    Case,
    Fault,
    Interval,
    Measurement,
    Metric,
)
from speedstats.results.signatures import signature

NEIGHBOURS = 2
"""Steps that are this many runs apart, or fewer, are taken to have one cause."""
_ABSENCES = 2
_REMEMBERED_ABSENCES = 30
Excuse = Callable[[Case], Case]
"""Gives a case its mute or known failure."""


@dataclass(frozen=True, kw_only=True)
class Report:
    stream: Stream
    last: Run
    tolerance: float
    findings: tuple[tuple[Finding, tuple[Case, ...]], ...]
    """Each with its cases, before against after."""
    cases: tuple[Case, ...]
    """Every series as it stands now."""
    times_s: tuple[float, ...]
    """Of the runs."""


@dataclass(frozen=True)
class _Sign:
    trouble: Trouble
    good: int
    bad: int
    """Positions among the stream's runs."""
    case: Case


def examine(
    connection: sa.Connection, stream: Stream, tolerance: float | None, excuse: Excuse, now_s: float
) -> Report:
    runs = reading.runs_of(connection, stream.id)
    reader = _Reader(runs, reading.segments(connection), tolerance or runs[-1].tolerance, excuse)
    every = reading.series_of(connection, stream.id)
    for each, points in reading.points_by_series(connection, every, runs):
        reader.read(each, points)
    findings = [(each, ()) for each in filter(None, (_unbuilt(runs), late(runs, now_s)))]
    return Report(
        stream=stream,
        last=runs[-1],
        tolerance=reader.tolerance,
        findings=(*findings, *_by_cause(reader.signs, runs, reader.cases)),
        cases=tuple(reader.cases),
        times_s=tuple(run.at for run in runs),
    )


def late(runs: Sequence[Run], now_s: float) -> Finding | None:
    due_s = schedule.due_s([run.at for run in runs[-200:]])
    is_late = due_s is not None and now_s > due_s
    return Finding(trouble="late", good=Mark.of(runs[-1]), bad=None) if is_late else None


def _unbuilt(runs: Sequence[Run]) -> Finding | None:
    first = len(runs)
    while first and runs[first - 1].fault:
        first -= 1
    if first == len(runs):
        return None
    good = Mark.of(runs[first - 1]) if first else None
    text = signature(runs[-1].fault)
    return Finding(trouble="unbuilt", good=good, bad=Mark.of(runs[first]), signature=text)


class _Reader:
    def __init__(
        self, runs: Sequence[Run], segments: dict[int, Segment], tolerance: float, excuse: Excuse
    ) -> None:
        self._runs, self._segments, self._excuse = runs, segments, excuse
        self._places = {run.id: number for number, run in enumerate(runs)}
        self._arrivals = schedule.arrivals([run.at for run in runs if run.is_complete and run.size])
        self.tolerance = tolerance
        self.signs: list[_Sign] = []
        self.cases: list[Case] = []

    def read(self, series: Series, points: list[Point]) -> None:
        ran = [point for point in points if point.status not in ("missing", "skipped")]
        if not ran:
            return
        last, at = ran[-1], self._places[ran[-1].run]
        absences = len(self._arrivals) - bisect.bisect(self._arrivals, self._runs[at].at)
        if absences >= _ABSENCES:
            if len(ran) > _ABSENCES and absences <= _REMEMBERED_ABSENCES:
                before = self._side(last.level, last.segment)
                absent = Measurement(status="missing")
                case = _case(series, baseline=before, candidate=absent, verdict="removed")
                self._note("vanished", at, at + 1, case)
            return
        self._read_failure(series, ran)
        self._read_levels(series, ran)

    def _read_failure(self, series: Series, ran: list[Point]) -> None:
        last, count = ran[-1], len(ran)
        while count and ran[count - 1].status != "ok":
            count -= 1
        if last.status == "ok" or last.is_excused or not count:
            return
        good, text = ran[count - 1], last.signature or last.status
        status = last.status if last.status in FAILED_STATUSES else "error"
        failed = Measurement(status=status, fault=Fault(message=text, signature=text))
        before = self._side(good.level, good.segment)
        case = _case(series, baseline=before, candidate=failed, verdict="failed", failure="new")
        self._note("failed", self._places[good.run], self._places[ran[count].run], case)

    def _read_levels(self, series: Series, ran: list[Point]) -> None:
        valued = [point for point in ran if point.level is not None]
        segment = valued[-1].segment if valued else ran[-1].segment
        own = [point for point in valued if point.segment == segment]
        found = trend([point.level or 0 for point in own], self.tolerance) if own else None
        now = self._side(found.now if found else None, segment)
        metric = Metric(name="level", better=self._segments[segment].better)
        candidate = now if ran[-1].status == "ok" else Measurement(status=ran[-1].status)
        self.cases.append(_case(series, metric=metric, baseline=now, candidate=candidate))
        for shift in found.slowdowns if found else ():
            case = _case(
                series,
                metric=metric,
                baseline=self._side(shift.before, segment),
                candidate=self._side(shift.after, segment),
                relative_speed=Interval(estimate=math.exp(shift.after - shift.before)),
                verdict="slower",
                confirmed=True,
                stands_out=True,
            )
            good, bad = (self._places[own[n].run] for n in (shift.last_before, shift.first_after))
            self._note("drift" if shift.is_drift else "step", good, bad, case)

    def _note(self, trouble: Trouble, good: int, bad: int, case: Case) -> None:
        case = self._excuse(case)
        if not case.mute and case.failure != "known":
            self.signs.append(_Sign(trouble, good, bad, case))

    def _side(self, level: float | None, segment: int) -> Measurement:
        found = self._segments[segment]
        value = None if level is None else reading.value_of(level, found)
        unit = f"{RATIO} the reference" if found.unit == RATIO else found.unit
        return Measurement(status="ok", value=value, unit=unit, workload_hash=found.key)


def _case(series: Series, **fields: Any) -> Case:
    return Case(id=series.name, workload=series.workload, params=series.params, **fields)


def _by_cause(
    signs: Sequence[_Sign], runs: Sequence[Run], every: Sequence[Case]
) -> Iterator[tuple[Finding, tuple[Case, ...]]]:
    groups: dict[tuple[Trouble, str], list[list[_Sign]]] = {}
    for sign in sorted(signs, key=lambda each: each.bad):
        fault = sign.case.candidate.fault
        alike = groups.setdefault((sign.trouble, fault.signature if fault else ""), [])
        is_timed = sign.trouble in ("step", "vanished")
        if not alike or (is_timed and sign.bad - alike[-1][0].bad > NEIGHBOURS):
            alike.append([])
        alike[-1].append(sign)
    for (trouble, text), alike in groups.items():
        for own in alike:
            # Noise moves one series' step by a run, so the range that most of them give counts.
            ranges = Counter((sign.good, sign.bad) for sign in own)
            good, bad = ranges.most_common(1)[0][0] if trouble == "step" else next(iter(ranges))
            cases = sorted((sign.case for sign in own), key=lambda c: (_speed(c) or 1, c.id))
            finding = Finding(
                trouble=trouble,
                good=Mark.of(runs[good]),
                bad=Mark.of(runs[bad]),
                signature=text,
                where=distinctive_values(cases, every) if len(cases) > 1 else {},
                cases={case.id: _speed(case) for case in cases},
            )
            yield finding, tuple(cases)


def _speed(case: Case) -> float | None:
    return case.relative_speed.estimate if case.relative_speed else None
