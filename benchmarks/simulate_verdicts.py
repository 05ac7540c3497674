"""Both promises, by seeded simulation at their hardest: a change just at the edge of each.

Usage: .venv/bin/python -m benchmarks.simulate_verdicts [--scale 1]

Whole runs draw every step, and go through the real warm-up, sampling, estimators and stopping
rule. That is too slow to show a rate of 1% among 500 cases. So the second table draws trials from
a pool of such trials, and applies only the bounds. It leaves out every guard, and so errs high.
"""

import argparse
import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from tabulate import tabulate

from speedstats.method import estimators, intervals
from speedstats.method.conditions import Conditions
from speedstats.method.constants import METHOD
from speedstats.method.replay import Draw, replay
from speedstats.results.records import Case, Gate, PlanSummary, Settings

TOLERANCE = 0.03
HARMLESS, HARMFUL = 0.0149, 0.0301
STEP_MS, START_S = 60.0, 4.0
BUDGET_S = 600.0
EDGE_BUDGET_S = 240.0
"""A case at the edge of a promise seldom settles, and nearly all errors come at its early looks."""
_POOL_TRIALS = 40

Change = Callable[[NDArray[np.int64]], NDArray[np.float64]]
"""From the numbers of the candidate's steps, how many times as long each takes."""


@dataclass(frozen=True, kw_only=True)
class Noise:
    levels: tuple[float, ...] = (1,)
    """Each process draws one of these speeds for life."""
    offset_sd: float = 0.005
    step_sd: float = 0.03
    tail_freedom: float = 30
    drift_sd: float = 0.0
    """The machine's random walk from one step to the next, which a shared core cancels."""
    spike_rate: float = 0.0
    """Other programs stall this share of the samples in turns."""
    slow_start: tuple[int, int] = (0, 0)
    """The steps at the start of each side that take `slow_factor` times as long."""
    slow_factor: float = 1.4
    can_share: bool = False
    shared_bias: float = 1
    """How much slower the candidate seems on a shared core than it is."""


NOISES = {
    "two speeds, 12% apart": Noise(levels=(1, 1.12), offset_sd=0, step_sd=0.01),
    "drift": Noise(drift_sd=0.02),
    "spikes": Noise(tail_freedom=3, spike_rate=0.02),
    "a slow start of the candidate's": Noise(slow_start=(0, 14)),
    "a slow start of the baseline's": Noise(slow_start=(14, 0)),
    "all, on a shared core": Noise(
        levels=(1, 1.01), drift_sd=0.02, spike_rate=0.02, slow_start=(4, 14), can_share=True
    ),
}


def trial_draw(noise: Noise, change: Change, rng: np.random.Generator) -> Draw:
    """Return the steps of one fresh pair of processes."""
    luck = rng.choice(noise.levels, 2) * np.exp(rng.normal(0, noise.offset_sd, 2))
    machine = 0.0

    def draw(taken: int, steps: int, count: int, is_shared: bool) -> dict[str, list[float]]:
        nonlocal machine
        numbers = taken + np.arange(steps * count)
        logs = noise.step_sd * rng.standard_t(noise.tail_freedom, (len(numbers), 2)).clip(-20, 20)
        walk = machine + rng.normal(0, noise.drift_sd, logs.size).cumsum().reshape(logs.shape)
        machine = walk[-1, 1]
        if is_shared:
            times = np.exp(logs + walk[:, :1]) * (1, noise.shared_bias)
        else:
            order = rng.random((len(numbers), 1)) < 0.5
            times = np.exp(logs + np.where(order, walk, walk[:, ::-1]))
            is_spike = rng.random(logs.shape) < noise.spike_rate
            times *= np.where(is_spike, rng.uniform(1.5, 8, logs.shape), 1)
        times *= (
            STEP_MS * luck * np.where(numbers[:, None] < noise.slow_start, noise.slow_factor, 1)
        )
        times[:, 1] *= change(numbers + 1)
        baseline, candidate = times.reshape(count, steps, 2).mean(axis=1).T.tolist()
        return {"baseline": baseline, "candidate": candidate}

    return draw


def evenly(slowdown: float) -> Change:
    return lambda numbers: np.full(len(numbers), 1 + slowdown)


def head_of(noise: Noise, size: int = 1) -> Conditions:
    settings = Settings(
        tolerance=TOLERANCE,
        indifference=METHOD.indifference,
        timing="auto" if noise.can_share else "turns",
    )
    plan = PlanSummary(hash="", size=size)
    return Conditions(plan=plan, settings=settings)


def simulate_cases(
    noise: Noise,
    change: Change,
    count: int,
    *,
    size: int = 1,
    gate: Gate | None = None,
    budget_s: float = BUDGET_S,
) -> list[Case]:
    """Run that many cases of a report of that size, each from its first step to its verdict."""
    rng, conditions = np.random.default_rng(size), head_of(noise, size)

    def new_trial() -> Draw:
        return trial_draw(noise, change, rng)

    return [
        replay(new_trial, conditions, start_s=START_S, budget_s=budget_s, gate=gate)[0]
        for _ in range(count)
    ]


def false_alarms(noise: Noise, size: int, reports: int) -> int:
    """Count the reports that fail, where every case has a harmless change."""
    change, count = evenly(HARMLESS), size * reports
    cases = simulate_cases(noise, change, count, size=size, budget_s=EDGE_BUDGET_S)
    return len({number // size for number, case in enumerate(cases) if case.marker == "fail"})


def false_passes(noise: Noise, size: int, reports: int) -> int:
    """Count the reports that pass, where one case has a harmful change and the others pass."""
    cases = simulate_cases(noise, evenly(HARMFUL), reports, size=size, budget_s=EDGE_BUDGET_S)
    return sum(case.marker == "pass" for case in cases)


def wrong_reports(noise: Noise, size: int, reports: int) -> tuple[int, int]:
    return false_alarms(noise, size, reports), false_passes(noise, size, reports)


def trial_pool(noise: Noise, runs: int) -> NDArray[np.float64]:
    """Return the log slowdowns of whole trials of identical code, centred on zero."""
    rng, conditions = np.random.default_rng(0), head_of(noise)
    conditions = replace(conditions, settings=replace(conditions.settings, trials=_POOL_TRIALS))
    logs: list[float] = []
    for _ in range(runs):
        case, _ = replay(
            lambda: trial_draw(noise, evenly(0), rng),
            conditions,
            start_s=START_S,
            budget_s=math.inf,
        )
        found = estimators.speed_of(case, conditions)
        logs += found.logs if found else ()
    return np.concatenate([logs, np.negative(logs)])


def wrong_by_bounds(pool: NDArray[np.float64], size: int, reports: int) -> tuple[int, int]:
    """Count the same as `wrong_reports` does, by the bounds alone, over 40 looks."""
    rng, counts = np.random.default_rng(size), np.arange(1, _POOL_TRIALS + 1)

    def looks(slowdown: float, cases: int, design: intervals.Design) -> NDArray[np.float64]:
        logs = math.log1p(slowdown) + rng.choice(pool, (cases, _POOL_TRIALS))
        means = logs.cumsum(axis=1) / counts
        squares = ((logs**2).cumsum(axis=1) - counts * means**2).clip(0)
        sds = np.sqrt(squares / np.maximum(counts - 1, 1))
        # Before the first look a width is at least its assumed one, and after it proportional.
        least = np.array([intervals.half_width(0, int(n), design) for n in counts])
        unit = np.array([intervals.half_width(1, int(n), design) for n in counts])
        return np.stack([means, np.maximum(least, unit * sds)])[..., 1:]

    failed = 0
    for _ in range(reports):
        means, widths = looks(HARMLESS, size, intervals.Design(cases=size))
        is_clear = means - widths > math.log1p(METHOD.indifference * TOLERANCE)
        failed += bool((is_clear & (means > math.log1p(TOLERANCE))).any())
    means, widths = looks(HARMFUL, reports, intervals.Design())
    return failed, int((means + widths <= math.log1p(TOLERANCE)).any(axis=1).sum())


def _table(count: Callable[[str, int, int], tuple[int, int]], reports: dict[int, int]) -> str:
    rows = [
        [name, *("{} and {}".format(*count(name, size, n)) for size, n in reports.items())]
        for name in NOISES
    ]
    titles = ["noise", *(f"{size} cases, {n} reports" for size, n in reports.items())]
    return tabulate(rows, titles, "github")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="times the number of reports")
    scale = parser.parse_args().scale
    print("Reports that fail a change of 1.49%, and that pass one of 3.01%.\n\nWhole runs:")
    whole = {size: math.ceil(scale * n) for size, n in {1: 500, 20: 25}.items()}
    print(_table(lambda name, size, n: wrong_reports(NOISES[name], size, n), whole), flush=True)
    pools = {name: trial_pool(noise, math.ceil(50 * scale)) for name, noise in NOISES.items()}
    many = dict.fromkeys((1, 20, 500), math.ceil(scale * 4000))
    print("\nThe bounds alone:")
    print(_table(lambda name, size, n: wrong_by_bounds(pools[name], size, n), many))


if __name__ == "__main__":
    main()
