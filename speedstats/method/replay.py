"""A whole case, from warm-up to verdict, on samples that are drawn instead of measured."""

import bisect
import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from speedstats.method import stopping, timed_cases
from speedstats.method.conditions import Conditions
from speedstats.method.trial import Sample, Samples, run_trial
from speedstats.results.records import Case, Gate, Measurement, Trial

Draw = Callable[[int, int, int, bool], Mapping[str, Sequence[float]]]
"""This gives each side's step time in ms for some samples of one trial. Its arguments are the steps
taken so far, the steps in a sample, the number of samples, and whether a core is shared."""


class DrawnTimer:
    roles = ("baseline", "candidate")

    def __init__(self, draw: Draw, start_s: float) -> None:
        self.elapsed_s = start_s
        self._draw = draw
        self._steps = 0

    def first_step(self) -> Samples:
        return self.in_turns(1, 1)

    def in_turns(self, steps: int, count: int) -> Samples:
        return self._take(steps, count, is_shared=False)

    def on_one_core(self, steps: int, count: int) -> Samples:
        return self._take(steps, count, is_shared=True)

    def _take(self, steps: int, count: int, *, is_shared: bool) -> Samples:
        drawn = self._draw(self._steps, steps, count, is_shared)
        self._steps += steps * count
        self.elapsed_s += steps * sum(map(sum, drawn.values())) / 1000
        return {
            role: [Sample(steps, steps * ms / 1000) for ms in own] for role, own in drawn.items()
        }


def recorded_draw(pair: tuple[Trial, Trial], slowdown: float) -> Draw:
    """Play a real trial again from its first step, with the candidate slowed by that share.

    After its warm-up, its samples repeat for as long as they are needed.
    """
    sides = {"baseline": (pair[0], 1.0), "candidate": (pair[1], 1 + slowdown)}
    warm_ends = list(itertools.accumulate(pair[0].warmup_blocks))

    def step_ms(trial: Trial, step: int, is_shared: bool) -> float:
        if step < warm_ends[-1]:
            return trial.warmup_samples[bisect.bisect(warm_ends, step)]
        series = trial.shared_samples if is_shared else trial.samples
        return series[(step - warm_ends[-1]) // trial.steps_per_sample % len(series)]

    def draw(taken: int, steps: int, count: int, is_shared: bool) -> dict[str, list[float]]:
        firsts = range(taken, taken + steps * count, steps)
        return {
            role: [factor * step_ms(trial, step, is_shared) for step in firsts]
            for role, (trial, factor) in sides.items()
        }

    return draw


def replay(
    new_trial: Callable[[], Draw],
    conditions: Conditions,
    *,
    start_s: float,
    budget_s: float,
    gate: Gate | None = None,
) -> tuple[Case, float]:
    """Return the case as it stands when a run with those settings stops, and the seconds taken."""
    gate = gate or Gate(kind="not_slower", limit=conditions.settings.tolerance, enforced=False)
    baseline = candidate = Measurement(status="ok")
    case, spent_s = Case(id="replay", gates=(gate,), baseline=baseline, candidate=candidate), 0.0
    while spent_s < budget_s and stopping.needs_trial(case, conditions):
        timer = DrawnTimer(new_trial(), start_s)
        trials, _ = run_trial(timer, case, conditions)
        baseline = Measurement(status="ok", trials=(*baseline.trials, trials["baseline"]))
        candidate = Measurement(status="ok", trials=(*candidate.trials, trials["candidate"]))
        case = timed_cases.judge(replace(case, baseline=baseline, candidate=candidate), conditions)
        spent_s += timer.elapsed_s
    return case, spent_s
