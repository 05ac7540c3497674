"""One trial of one case: the first step, the warm-up and the samples.

The times come from a `Timer`. A real one drives processes, and a simulated one draws numbers.
"""

import functools
import math
import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol

from speedstats.method import estimators, pilot, sampling, warmup
from speedstats.method.conditions import Conditions
from speedstats.method.constants import METHOD
from speedstats.method.metrics import as_times
from speedstats.method.sampling import Pace, SamplingPlan
from speedstats.method.statuses import has_time_limit, sides
from speedstats.results.records import Case, Trial

_SHORTEST_MS = 1e-9


class Sample(NamedTuple):
    steps: int
    seconds: float
    """The slowest rank's wall time, or on a shared core the time that was the side's own."""
    cpu_s: float = 0
    helper_s: float = 0
    """The CPU time of other threads and of child processes."""
    wait_s: float | None = 0
    """The time spent asleep. It is None on a system where sides cannot share a core."""
    page_faults: int = 0
    others_s: float = 0
    """The CPU time of other programs. The kernel counts in ticks, so only a sum means much."""

    @property
    def step_ms(self) -> float:
        return max(1000 * self.seconds / self.steps, _SHORTEST_MS)


Samples = dict[str, list[Sample]]
"""The samples of each side that has had no fault, by role."""


class Timer(Protocol):
    @property
    def roles(self) -> Sequence[str]:
        """The sides that were meant to take part."""

    @property
    def elapsed_s(self) -> float:
        """What the trial has cost so far, with its share of starting the processes."""

    def first_step(self) -> Samples: ...

    def in_turns(self, steps: int, count: int) -> Samples:
        """Take `count` samples of `steps` steps on each side, one side at a time."""

    def on_one_core(self, steps: int, count: int) -> Samples:
        """Take `count` samples of `steps` steps on each side, with both running at once."""


def run_trial(
    timer: Timer, case: Case, conditions: Conditions, share_s: float = math.inf
) -> tuple[dict[str, Trial], SamplingPlan | None]:
    """Return a trial for each side that had no fault. `share_s` is its part of the budget."""
    case = as_times(pilot.counted(case, conditions))
    started_s = timer.elapsed_s
    warm = timer.first_step()
    # The first step may compile, which is no reason to take fewer samples.
    share_s += timer.elapsed_s - started_s
    pace = _known_pace(case, conditions, [*warm])
    if not pace:
        block_for = functools.partial(sampling.block_for, case, conditions)
        warm = _joined(warm, _pace_finding_samples(timer, warm, share_s, block_for))
    if not warm:
        return {}, None
    pace = pace or _found_pace(case, conditions, warm)
    plan = sampling.plan(
        case, conditions, pace, overhead_s=timer.elapsed_s, available_s=share_s - timer.elapsed_s
    )
    has_limit = "candidate" in warm and has_time_limit(case)
    if len(warm) < len(timer.roles) and not has_limit and not conditions.settings.steps:
        plan = SamplingPlan(turns=sampling.FEWEST_SAMPLES, reason="the other side has failed")
    return _follow(plan, timer, warm, estimators.least_change(conditions)), plan


def sampled_seconds(trial: Trial) -> float:
    """Return the time that one side's samples took, in turns and on a shared core."""
    return sum(trial.samples + trial.shared_samples) * trial.steps_per_sample / 1000


def _known_pace(case: Case, conditions: Conditions, roles: Sequence[str]) -> Pace | None:
    earlier = {role: side.trials for role, side in sides(case).items() if role in roles}
    if not earlier or not all(trials and trials[-1].warmup_blocks for trials in earlier.values()):
        return None
    return _pace(case, conditions, earlier)


def _found_pace(case: Case, conditions: Conditions, warm: Samples) -> Pace:
    """Go by the latest samples, which are all of one size."""
    latest = {
        role: [each for each in own[1:] if each.steps == own[-1].steps]
        for role, own in warm.items()
    }
    return _pace(case, conditions, {r: [_trial(warm[r], own, [])] for r, own in latest.items()})


def _pace(case: Case, conditions: Conditions, trials: Mapping[str, Sequence[Trial]]) -> Pace:
    return Pace(
        step_ms={role: statistics.median(own[-1].samples) for role, own in trials.items()},
        can_share=len(trials) == 2
        and estimators.obstacle(case, conditions, *trials.values()) is None,
    )


def _pace_finding_samples(
    timer: Timer, first: Samples, share_s: float, block_for: Callable[[Mapping[str, float]], int]
) -> Samples:
    """Grow the block until a sample is long enough, and then take a few more if they are cheap.

    The block grows by steps, in case the fast step that was seen is an exception.
    """
    taken: Samples = {role: [] for role in first}
    block = 1
    while taken := _joined(taken, timer.in_turns(block, 1)):
        wanted = block_for({role: own[-1].step_ms for role, own in taken.items()})
        if wanted < 2 * block:
            break
        block = min(wanted, METHOD.period**2 * block)
    period_s = sum(own[-1].seconds for own in taken.values()) * METHOD.period
    is_cheap = period_s < min(METHOD.long_s, share_s - timer.elapsed_s)
    return _joined(taken, timer.in_turns(block, 2)) if taken and is_cheap else taken


def _follow(plan: SamplingPlan, timer: Timer, warm: Samples, least: float) -> dict[str, Trial]:
    block = plan.steps_per_sample
    if (owed := plan.warmup_steps - sum(each.steps for each in next(iter(warm.values())))) > 0:
        size = max(min(block, owed), owed // METHOD.long_samples)
        warm = _joined(warm, timer.in_turns(size, math.ceil(owed / size)))
    # The longer series comes first, since it is the one that can show a slow start.
    shared_first = plan.shared >= plan.turns
    take = timer.on_one_core if shared_first else timer.in_turns
    first, moved = take(block, max(plan.shared, plan.turns)), 0
    slow: dict[str, int] = {}
    while first:
        times = {role: [each.step_ms for each in own] for role, own in first.items()}
        count = len(next(iter(times.values())))
        slow = warmup.slow_starts(times, count, least)
        if not any(slow.values()) or moved > count:
            break
        # An even number keeps the order of the sides balanced.
        more = min(2 * math.ceil(max(slow.values()) / 2), count)
        first, moved = _joined(first, take(block, more)), moved + more
        warm = _joined(warm, {role: own[:-count] for role, own in first.items()})
        first = {role: own[-count:] for role, own in first.items()}
    second: Samples = {role: [] for role in first}
    if shared_first:
        second = timer.in_turns(block, plan.turns)
    elif plan.shared:
        second = timer.on_one_core(block, plan.shared)
    turns, shared = (second, first) if shared_first else (first, second)
    return {
        role: replace(
            _trial(warm[role], turns[role], shared[role]),
            is_long=plan.is_long,
            warmup_settled=not slow[role],
        )
        for role in second
    }


def _joined(earlier: Samples, later: Samples) -> Samples:
    return {role: earlier[role] + own for role, own in later.items()}


def _trial(warm: Sequence[Sample], turns: Sequence[Sample], shared: Sequence[Sample]) -> Trial:
    timed = [*turns, *shared]
    total_s = sum(each.seconds for each in timed)
    waits = [each.wait_s for each in timed if each.wait_s is not None]
    return Trial(
        samples=_rounded(turns),
        shared_samples=_rounded(shared),
        steps_per_sample=turns[0].steps,
        warmup_samples=_rounded(warm),
        warmup_blocks=tuple(each.steps for each in warm),
        warmup_steps=sum(each.steps for each in warm),
        first_step_s=warm[0].seconds,
        page_faults=sum(each.page_faults for each in turns),
        cpu_s=max(sum(each.cpu_s for each in turns), 0),
        helper_share=max(sum(each.helper_s for each in timed), 0) / total_s,
        wait_share=sum(waits) / total_s if waits else None,
        other_load=max(sum(each.others_s for each in turns) / sum(e.seconds for e in turns), 0),
    )


def _rounded(samples: Sequence[Sample]) -> tuple[float, ...]:
    return tuple(float(f"{each.step_ms:.6g}") for each in samples)
