"""Reading one series for signs of trouble: a slowdown, a failure, or that it has stopped."""

import bisect
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from speedstats.history import overdue
from speedstats.history.change_points import Shift
from speedstats.history.queries import Point, value_of
from speedstats.history.records import RATIO, Run, Segment, Series, Trouble
from speedstats.history.trends import failing_since, is_back, trend
from speedstats.results.records import FAILED_STATUSES, Case, Fault, Interval, Measurement, Metric

_ABSENCES = 2


@dataclass(frozen=True)
class Sign:
    trouble: Trouble
    good: int
    bad: int
    """Positions among the stream's runs. There is no good one, -1, if it was never good."""
    case: Case
    """Before against after."""


class Reader:
    def __init__(self, runs: Sequence[Run], segments: dict[int, Segment], tolerance: float) -> None:
        self._runs, self._segments, self._tolerance = runs, segments, tolerance
        self._places = {run.id: number for number, run in enumerate(runs)}
        self._arrivals = overdue.arrivals([run.at for run in runs if run.size])

    def read(self, series: Series, points: list[Point]) -> tuple[Case | None, list[Sign]]:
        """The series as it stands now, if it is still run, and its signs."""
        ran = [point for point in points if point.status not in ("missing", "skipped")]
        if not ran:
            return None, []
        last, at = ran[-1], self._places[ran[-1].run]
        if len(self._arrivals) - bisect.bisect(self._arrivals, self._runs[at].at) >= _ABSENCES:
            before, absent = self._side(last.level, last.segment), Measurement(status="missing")
            case = _case(series, baseline=before, candidate=absent, verdict="removed")
            return None, [Sign("vanished", at, at + 1, case)] * (len(ran) > _ABSENCES)
        now, slowdowns = self._levels(series, ran)
        return now, [*self._failure(series, ran), *slowdowns]

    def _failure(self, series: Series, ran: list[Point]) -> Iterator[Sign]:
        first = failing_since([point.status != "ok" for point in ran])
        last = next((point for point in reversed(ran) if point.status != "ok"), None)
        # From its first run, a failure is news only if the reference does not have it.
        if (
            first is None
            or not last
            or last.is_excused
            or not (first or self._is_ratio(last.segment))
        ):
            return
        good, text = ran[first - 1] if first else None, last.signature or last.status
        status = last.status if last.status in FAILED_STATUSES else "error"
        failed = Measurement(status=status, fault=Fault(message=text, signature=text))
        before = self._side(good.level if good else None, (good or last).segment)
        case = _case(series, baseline=before, candidate=failed, verdict="failed", failure="new")
        yield Sign(
            "failed", self._places[good.run] if good else -1, self._places[ran[first].run], case
        )

    def _levels(self, series: Series, ran: list[Point]) -> tuple[Case, list[Sign]]:
        by_segment: dict[int, list[Point]] = {}
        segment = ran[-1].segment
        for point in ran:
            if point.level is not None:
                by_segment.setdefault(segment := point.segment, []).append(point)
        trends = {
            key: trend([point.level or 0 for point in own], self._tolerance)
            for key, own in by_segment.items()
        }
        level = trends[segment].now if trends else None
        signs = [
            self._slowdown(series, by_segment[key], shift)
            for key, found in trends.items()
            for shift in found.slowdowns
            if key == segment or not self._is_back(shift, key, level, segment)
        ]
        now = self._side(level, segment)
        candidate = now if ran[-1].status == "ok" else Measurement(status=ran[-1].status)
        return _case(series, metric=self._metric(segment), baseline=now, candidate=candidate), signs

    def _is_back(self, shift: Shift, then: int, level: float | None, now: int) -> bool:
        """A new segment is no recovery. Only a ratio can show one across segments."""
        is_comparable = level is not None and self._is_ratio(then) and self._is_ratio(now)
        return is_comparable and is_back(shift, level or 0, math.log1p(self._tolerance))

    def _slowdown(self, series: Series, own: list[Point], shift: Shift) -> Sign:
        segment = own[0].segment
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
        good, bad = (self._places[own[n].run] for n in (shift.last_before, shift.first_after))
        return Sign("drift" if shift.is_drift else "step", good, bad, case)

    def _is_ratio(self, segment: int) -> bool:
        return self._segments[segment].unit == RATIO

    def _metric(self, segment: int) -> Metric:
        return Metric(name="level", better=self._segments[segment].better)

    def _side(self, level: float | None, segment: int) -> Measurement:
        found = self._segments[segment]
        value = None if level is None else value_of(level, found)
        unit = f"{RATIO} the reference" if found.unit == RATIO else found.unit
        return Measurement(status="ok", value=value, unit=unit, workload_hash=found.key)


def _case(series: Series, **fields: Any) -> Case:
    return Case(id=series.name, workload=series.workload, params=series.params, **fields)
