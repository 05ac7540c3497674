"""How many samples the next trial takes, and why. That is settled before any of them is taken.

Each process has a speed of its own, which more samples cannot average away, so most trials are
short. They are long only where `pilot` needs one, or finds that short ones would mislead.
"""

import math
import statistics
from collections.abc import Mapping
from dataclasses import dataclass, replace

from speedstats.method import estimators, intervals, pilot, warmup
from speedstats.method.conditions import Conditions
from speedstats.method.constants import METHOD
from speedstats.method.statuses import has_time_limit, is_on_accelerator, sides
from speedstats.results.records import Case

FEWEST_SAMPLES = 2
_MOST_FIXED_SAMPLES = 1000
"""This only bounds the size of a result. More fixed steps go into larger blocks."""


@dataclass(frozen=True, kw_only=True)
class Pace:
    """What is known of a case's steps, from its last trial or from the first steps of this one."""

    step_ms: Mapping[str, float]
    can_share: bool


@dataclass(frozen=True, kw_only=True)
class SamplingPlan:
    warmup_steps: int = 1
    steps_per_sample: int = 1
    turns: int
    shared: int = 0
    is_long: bool = False
    reason: str


def block_for(case: Case, conditions: Conditions, step_ms: Mapping[str, float]) -> int:
    """Return the number of steps in one sample."""
    sample_s = METHOD.device_sample_s if _fills_queue(case, conditions) else METHOD.sample_s
    return max(round(1000 * sample_s / max(step_ms.values())), 1)


def _fills_queue(case: Case, conditions: Conditions) -> bool:
    return is_on_accelerator(case) and conditions.settings.loop not in (None, "classic")


def plan(
    case: Case, conditions: Conditions, pace: Pace, *, overhead_s: float, available_s: float
) -> SamplingPlan:
    """Plan a trial of a judged case, which holds only the trials that count.

    `overhead_s` is what the trial has cost so far, and `available_s` what the budget leaves for
    its samples.
    """
    earlier = {role: side.trials for role, side in sides(case).items() if role in pace.step_ms}
    learnt = warmup.steps_needed(earlier, estimators.least_change(conditions))
    warmup_steps = max(conditions.settings.warmup or 0, learnt)
    if _fills_queue(case, conditions):
        needed = math.ceil(1000 * METHOD.device_warmup_s / max(pace.step_ms.values()))
        warmup_steps = max(warmup_steps, 1 + needed)
    block = block_for(case, conditions, pace.step_ms)
    if steps := conditions.settings.steps:
        block, count = _fixed_blocks(steps, block)
        return SamplingPlan(
            warmup_steps=warmup_steps,
            steps_per_sample=block,
            turns=count,
            shared=count * pace.can_share,
            reason="--steps fixes its length",
        )
    round_s = block * sum(pace.step_ms.values()) / 1000
    count, is_long, reason = _length(case, conditions, pace, round_s, overhead_s)
    check = _check_length(case, conditions, count) if pace.can_share else 0
    if not case.candidate.trials and not conditions.settings.trials:
        # The first trial alone looks for rare slow steps, so it may take a second trial's share.
        available_s *= 2
    if (affordable := int(min(max(available_s, 0) / round_s, count + check))) < count + check:
        check = check and _whole_periods(min(affordable // 2, check))
        count = max(_whole_periods(affordable - check), check)
        reason = "the budget allows no more"
    shared_decides = pace.can_share and not _turns_overruled(case)
    return SamplingPlan(
        warmup_steps=warmup_steps,
        steps_per_sample=block,
        turns=check if shared_decides else count,
        shared=count if shared_decides else check,
        is_long=is_long,
        reason=reason,
    )


def _length(
    case: Case, conditions: Conditions, pace: Pace, round_s: float, overhead_s: float
) -> tuple[int, bool, str]:
    distance = _distance_to_limits(case, conditions, pace.step_ms)
    fewest = FEWEST_SAMPLES if distance > math.log(METHOD.far) else METHOD.period
    # A long trial must have a start and an end to compare, or it could not see a slow start.
    long = min(METHOD.long_s / round_s, METHOD.long_samples)
    long = _whole_periods(max(int(long), fewest, 2 * FEWEST_SAMPLES))
    # A spike of the machine's can hide a stall from one long trial, so an open case gets more.
    if len(pilot.long_trials(case)) <= len(case.candidate.trials) // METHOD.period:
        return long, True, "one long trial in eight looks for a slow start and for rare slow steps"
    best = _best_count(case, conditions, overhead_s / round_s, distance)
    short = min(
        _whole_periods(max(round(best + METHOD.period / 2 * (best > fewest)), fewest)), long
    )
    if pilot.would_mislead(case, conditions, short):
        return long, True, "later steps differ from the first ones, which short trials would miss"
    if best < short == METHOD.period:
        return short, False, f"{short} samples give periodic work its true share"
    return short, short == long, "this length gives the most precision for its time"


def _check_length(case: Case, conditions: Conditions, count: int) -> int:
    """Return the length of the series that does not decide: the shortest that is fair."""
    shorter = () if has_time_limit(case) else range(METHOD.period, count, METHOD.period)
    return next(
        (each for each in shorter if not pilot.would_mislead(case, conditions, each)), count
    )


def _best_count(
    case: Case, conditions: Conditions, start_in_rounds: float, distance: float
) -> float:
    """Return the number of samples that Kalibera and Jones (2013) show to be the cheapest.

    Trials need be no more precise than would settle the case at its first look, so their spread
    is taken to be at least that.
    """
    found = estimators.speed_of(case, conditions) or estimators.time_of(case.candidate, conditions)
    design = replace(intervals.design_of(conditions), cases=1, fixed_trials=None)
    enough = distance / intervals.half_width(1, design.first_look, design)
    between = max(intervals.mean_and_sd(found.logs)[1], enough)
    within = statistics.median(estimators.round_noise(*each) for each in pilot.long_trials(case))
    return math.sqrt(start_in_rounds) * within / between if between else 0


def _distance_to_limits(case: Case, conditions: Conditions, step_ms: Mapping[str, float]) -> float:
    """Return how far, in logarithms, the case seems to lie from the nearest of its limits."""
    time_ms = case.candidate.value or step_ms.get("candidate")
    ratios = [time_ms / gate.limit for gate in case.gates if gate.kind == "max_time" and time_ms]
    if len(step_ms) == 2:
        found = case.relative_speed
        speed = found.estimate if found else step_ms["baseline"] / step_ms["candidate"]
        required = [gate.limit for gate in case.gates if gate.kind == "min_speed"]
        ratios += [speed / limit for limit in required or [1 / (1 + conditions.settings.tolerance)]]
    return min((abs(math.log(ratio)) for ratio in ratios), default=0)


def _turns_overruled(case: Case) -> bool:
    """Tell whether turns decide the case although it has shared samples."""
    return case.timing == "turns" and any(t.shared_samples for t in case.candidate.trials)


def _whole_periods(count: int) -> int:
    return count // METHOD.period * METHOD.period or max(count, FEWEST_SAMPLES)


def _fixed_blocks(steps: int, wanted: int) -> tuple[int, int]:
    """Return the steps in a block and the number of blocks, which together make `steps`."""
    largest = max(min(wanted, steps // METHOD.period), 1)
    block = next(size for size in range(largest, 0, -1) if steps % size == 0)
    if steps // block > _MOST_FIXED_SAMPLES:
        block = math.ceil(steps / _MOST_FIXED_SAMPLES)
    return block, math.ceil(steps / block)
