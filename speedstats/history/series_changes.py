"""Finds the changes in one series: a slowdown, a failure, or that it is no longer run."""

import bisect
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from speedstats.database import failure_lists
from speedstats.history import overdue
from speedstats.history.queries import Point
from speedstats.history.records import RATIO, FindingKind, Levels, Run, Segment, Series
from speedstats.history.segmented_trends import SegmentShift, segmented_trend
from speedstats.history.trends import failing_since
from speedstats.results.records import (
    FAILED_STATUSES,
    NOT_RUN_STATUSES,
    Case,
    Fault,
    Interval,
    Measurement,
    Metric,
)

_MISSED_RUNS = 2
"""A series has vanished once it is absent from this many runs."""


@dataclass(frozen=True)
class SeriesChange:
    trouble: FindingKind
    good: int
    bad: int
    """`good` and `bad` are positions among the stream's runs. `good` is -1 if no run was good."""
    case: Case
    """Its baseline is the state before the change, and its candidate is the state after."""
    levels: Levels | None = None


class SeriesAnalyzer:
    def __init__(self, runs: Sequence[Run], segments: dict[int, Segment], tolerance: float) -> None:
        self._runs, self._segments, self._tolerance = runs, segments, tolerance
        self._positions = {run.id: number for number, run in enumerate(runs)}
        self._nights = _night_starts([run for run in runs if run.size])

    def analyze(
        self, series: Series, points: list[Point]
    ) -> tuple[Case | None, list[SeriesChange]]:
        """Return the current state of the series, or None if it is not run, and its changes."""
        ran = [point for point in points if point.status not in NOT_RUN_STATUSES]
        if not ran:
            return None, []
        last, at = ran[-1], self._positions[ran[-1].run]
        if len(self._nights) - bisect.bisect(self._nights, self._runs[at].at) >= _MISSED_RUNS:
            if len(ran) <= _MISSED_RUNS:
                return None, []
            before, absent = self._side(last.level, last.segment), Measurement(status="missing")
            case = _case(series, baseline=before, candidate=absent, verdict="removed")
            return None, [SeriesChange("vanished", at, at + 1, case)]
        now, slowdowns = self._levels(series, ran)
        return now, [*self._failure(series, ran), *slowdowns]

    def _failure(self, series: Series, ran: list[Point]) -> Iterator[SeriesChange]:
        first = failing_since([point.status != "ok" for point in ran])
        if first is None:
            return
        last = next(point for point in reversed(ran) if point.status != "ok")
        # A case that has always failed is reported only if the reference can run it.
        if last.is_excused or (first == 0 and not self._is_ratio(last.segment)):
            return
        good, text = ran[first - 1] if first else None, last.signature or last.status
        status = last.status if last.status in FAILED_STATUSES else "error"
        failed = Measurement(status=status, fault=Fault(message=text, signature=text))
        before = self._side(good.level if good else None, (good or last).segment)
        case = _case(series, baseline=before, candidate=failed, verdict="failed", failure="new")
        last_good = self._positions[good.run] if good else -1
        yield SeriesChange("failed", last_good, self._positions[ran[first].run], case)

    def _levels(self, series: Series, ran: list[Point]) -> tuple[Case, list[SeriesChange]]:
        segment, level, changes = ran[-1].segment, None, []
        if valued := [point for point in ran if point.level is not None]:
            found = segmented_trend(valued, self._segments, self._tolerance)
            segment, level = valued[-1].segment, found.now
            changes = [self._slowdown(series, valued, each) for each in found.slowdowns]
        now = self._side(level, segment)
        candidate = now if ran[-1].status == "ok" else Measurement(status=ran[-1].status)
        case = _case(series, metric=self._metric(segment), baseline=now, candidate=candidate)
        return case, changes

    def _slowdown(self, series: Series, own: list[Point], found: SegmentShift) -> SeriesChange:
        shift, segment = found.shift, found.segment
        case = _case(
            series,
            metric=self._metric(segment),
            baseline=self._side(shift.before, segment),
            candidate=self._side(shift.after, segment),
            relative_speed=Interval(estimate=math.exp(shift.after - shift.before)),
            verdict="slower",
            confirmed=True,
            stands_out=True,
        )
        good, bad = (self._positions[own[n].run] for n in (shift.last_before, shift.first_after))
        of = self._segments[segment]
        levels = Levels(of.value_of(shift.before), of.value_of(shift.after), of.unit, of.measure)
        return SeriesChange("drift" if shift.is_drift else "step", good, bad, case, levels)

    def _is_ratio(self, segment: int) -> bool:
        return self._segments[segment].unit == RATIO

    def _metric(self, segment: int) -> Metric:
        return Metric(name="level", better=self._segments[segment].better)

    def _side(self, level: float | None, segment: int) -> Measurement:
        found = self._segments[segment]
        value = None if level is None else found.value_of(level)
        unit = f"{RATIO} the reference" if found.unit == RATIO else found.unit
        return Measurement(status="ok", value=value, unit=unit, workload_hash=found.key)


def _night_starts(runs: Sequence[Run]) -> list[float]:
    """Return when each night began. A build that comes in several files is one night."""
    builds: list[list[Run]] = []
    for run in runs:
        if builds and failure_lists.continues_build(builds[-1], run):
            builds[-1].append(run)
        else:
            builds.append([run])
    return overdue.arrivals([parts[0].at for parts in builds])


def _case(series: Series, **fields: Any) -> Case:
    return Case(id=series.name, workload=series.workload, params=series.params, **fields)
