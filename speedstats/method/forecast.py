"""How many more trials an open case will probably need."""

import math
from collections.abc import Callable

from speedstats.method import crowding, estimators, intervals, pilot, stopping, timed_cases, verdict
from speedstats.method.conditions import Conditions
from speedstats.method.estimators import Estimate
from speedstats.method.metrics import as_costs
from speedstats.results.records import Case, Interval


def trials_to_settle(
    case: Case, conditions: Conditions, *, is_cautious: bool = False
) -> int | None:
    """Return the count if the estimates and the spread stay as they are, or None if none is enough.

    A cautious count holds even if the estimates move by a standard error in either direction.
    """
    if crowding.invalidates_ratio(case, conditions) or crowding.invalidates_limit(case, conditions):
        return None
    case = as_costs(pilot.counted(case, conditions))
    conditions = conditions.under(trials=None)
    speed, time = (
        estimators.speed_of(case, conditions),
        estimators.time_of(case.candidate, conditions),
    )
    done = total = len((speed or time).logs)
    while (total := total + 1 + total // 20) <= intervals.MOST_TRIALS:
        shifts = (-1, 0, 1) if is_cautious else (0,)
        markers = {_markers(case, conditions, speed, time, total, shift) for shift in shifts}
        if len(markers) == 1 and "unsure" not in markers.pop():
            return total - done
    return None


def _markers(
    case: Case,
    conditions: Conditions,
    speed: Estimate | None,
    time: Estimate,
    trials: int,
    shift: int,
) -> tuple[str, ...]:
    def projected(
        found: Estimate, interval: Callable[[float, float, int, Case, Conditions], Interval]
    ) -> Interval:
        mean, sd = intervals.mean_and_sd(found.logs)
        return interval(
            mean + shift * sd / math.sqrt(len(found.logs)), sd, trials, case, conditions
        )

    settings = conditions.settings
    speeds = projected(speed, timed_cases.speed_interval) if speed else None
    times = projected(time, timed_cases.time_interval)
    gates = stopping.timed_gates(case)
    if speeds and not gates:
        return (verdict.verdict(speeds, settings.tolerance, settings.indifference),)
    return tuple(verdict.marker(gate, speeds, times, None, settings.indifference) for gate in gates)
