"""How many more trials an open case would probably need, and how long the next should be."""

import math
from collections.abc import Sequence
from dataclasses import replace

from speedstats.judge import cases, crowding, reach, rules
from speedstats.results.records import Case, Interval, Result
from speedstats.stats import effort, intervals
from speedstats.stats.intervals import Design

_USUAL_SD = 0.03
"""Assumed while a single trial shows no spread."""


def trials_to_settle(case: Case, result: Result) -> int | None:
    """If the estimates and the spread stay as they are. None if no number of trials would."""
    if crowding.spoils_ratio(case, result) or crowding.spoils_limit(case, result):
        return None
    design = replace(cases.design_of(result), fixed_trials=None)
    speeds, times = cases.log_speeds(case), cases.log_times(case).get("candidate", [])
    total = len(times) + 1
    while total <= intervals.MOST_TRIALS:
        speed = _projected(speeds, total, design)
        time_ms = _projected(times, total, replace(design, is_ratio=False))
        is_unsure = speed and rules.verdict(speed, result.settings.tolerance) == "unsure"
        markers = [rules.marker(gate, speed, time_ms) for gate in cases.timed_gates(case)]
        if not is_unsure and "unsure" not in markers:
            return total - len(times)
        total += 1 + total // 20
    return None


def _projected(logs: list[float], trials: int, design: Design) -> Interval | None:
    if not logs:
        return None
    mean, sd = intervals.mean_and_sd(logs)
    return intervals.interval_from(mean, sd if len(logs) > 1 else _USUAL_SD, trials, design)


def sample_count(
    case: Case,
    result: Result,
    *,
    round_s: float,
    pilot_ms: Sequence[float],
    overhead_s: float,
    available_s: float,
) -> tuple[int, bool]:
    """For the next trial, and whether that makes it a long one."""
    reach_s, long_s = reach.next_s(case, result), reach.long_s(result)
    count = effort.sample_count(
        round_s=round_s,
        overhead_s=overhead_s,
        available_s=available_s,
        gap=_distance_to_limits(case, result.settings.tolerance, pilot_ms),
        reach_s=reach_s,
        may_be_brief=reach_s < long_s,
    )
    return count, count >= effort.reaching(long_s, round_s)


def _distance_to_limits(case: Case, tolerance: float, pilot: Sequence[float]) -> float:
    """How far, in logarithms, the case seems to lie from the nearest limit that it is judged by.

    `pilot` is each side's step time in ms, the candidate's last. It stands in for the first trial.
    """
    time_ms = case.candidate.value or pilot[-1]
    gaps = [math.log(time_ms / gate.limit) for gate in case.gates if gate.kind == "max_time"]
    if len(pilot) == 2:
        speed = case.relative_speed.estimate if case.relative_speed else pilot[0] / pilot[1]
        limits = [1.0, *(gate.limit for gate in case.gates if gate.kind == "min_speed")]
        gaps += [math.log(speed / limit) for limit in limits]
        gaps.append(max(abs(math.log(speed)) - math.log1p(tolerance), 0))
    return min(map(abs, gaps), default=0)
