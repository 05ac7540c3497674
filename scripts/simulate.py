"""False alarms and coverage on identical code, by seeded simulation through the real stopping rule.

Usage: .venv/bin/python scripts/simulate.py [--scale 1]
"""

import argparse
import functools
import random
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from tabulate import tabulate

from speedstats.judge import prospects
from speedstats.judge.replay import replay
from speedstats.results.records import Case, Gate, PlanSummary, Result, Trial
from speedstats.stats import effort

REPORTS_BY_SUITE_SIZE = {1: 1500, 20: 125, 500: 10}
MOST_TRIALS = 30
"""Stands for the budget."""
_POOL_SIZE = 8000
_STEP_MS = 60.0


@dataclass(frozen=True, kw_only=True)
class Noise:
    levels: tuple[float, ...] = (1,)
    """Each process draws one of these speeds for life."""
    offset_sd: float = 0.0
    step_sd: float = 0.03
    tail_freedom: float = 30
    drift_sd: float = 0.0
    """Of the machine's random walk, from one step to the next."""
    spike_rate: float = 0.0


NOISES = {
    "two levels": Noise(levels=(1, 1.27), step_sd=0.01),
    "three levels, drift": Noise(levels=(1, 1.27, 1.45), drift_sd=0.02),
    "heavy tails, spikes": Noise(offset_sd=0.013, tail_freedom=3, spike_rate=0.02),
    "all, with close levels": Noise(
        levels=(1, 1.02, 1.04), tail_freedom=3, drift_sd=0.02, spike_rate=0.02
    ),
}
Change = Callable[[NDArray[np.int64]], NDArray[np.float64]]
"""From the numbers of the candidate's steps, how many times as long each takes."""


@dataclass(frozen=True)
class Tally:
    reports: int
    with_slower: int
    all_covered: int
    """Reports in which every interval held the truth."""


@functools.lru_cache(maxsize=20)
def _pool(noise: Noise, count: int) -> NDArray[np.float32]:
    """Step times by trial, step and side."""
    rng = np.random.default_rng(count)
    shape = (_POOL_SIZE, count, 2)
    steps = _STEP_MS * np.exp(noise.step_sd * rng.standard_t(noise.tail_freedom, shape).clip(-20))
    walk = rng.normal(0, noise.drift_sd, (_POOL_SIZE, 2 * count)).cumsum(axis=1).reshape(shape)
    steps *= np.exp(np.where(rng.random((_POOL_SIZE, count, 1)) < 0.5, walk, walk[..., ::-1]))
    steps *= rng.choice(noise.levels, (_POOL_SIZE, 1, 2))
    steps *= np.exp(rng.normal(0, noise.offset_sd, (_POOL_SIZE, 1, 2)))
    steps *= np.where(rng.random(shape) < noise.spike_rate, rng.uniform(1.5, 8, shape), 1)
    # Each trial in both orders, so that the pool's own mean is exactly no difference.
    return np.asarray(np.concatenate([steps, steps[..., ::-1]]), np.float32)


def simulate_case(
    noise: Noise,
    size: int,
    rng: random.Random,
    change: Change | None = None,
    gate: Gate | None = None,
) -> Case:
    """One case of a suite of that size, with trials as long as a real run would make them."""
    plan = PlanSummary(hash="", size=size)
    head = Result(kind="compare", outcome="pass", complete=True, plan=plan, cases=())

    def draw(case: Case) -> tuple[Trial, Trial]:
        count, is_long = prospects.sample_count(
            case,
            head,
            round_s=2 * _STEP_MS / 1000,
            pilot_ms=[_STEP_MS, _STEP_MS],
            overhead_s=4,
            available_s=600,
        )
        pool = _pool(noise, count)
        baseline, candidate = pool[rng.randrange(len(pool))].T
        first = 3 + rng.randint(0, effort.most_skipped(count, 2 * _STEP_MS / 1000))
        if change:
            candidate = candidate * change(1 + first + np.arange(count))
        a, b = (
            Trial(samples=tuple(side.tolist()), is_long=is_long, warmup_steps=first)
            for side in (baseline, candidate)
        )
        return a, b

    return replay(draw, head, MOST_TRIALS, gate)


def simulate_reports(noise: Noise, size: int, reports: int, seed: int = 0) -> Tally:
    rng = random.Random(seed)
    with_slower = all_covered = 0
    for _ in range(reports):
        found = [simulate_case(noise, size, rng) for _ in range(size)]
        with_slower += any(case.verdict == "slower" for case in found)
        all_covered += all(covers(case, 1) for case in found)
    return Tally(reports, with_slower, all_covered)


def covers(case: Case, truth: float) -> bool:
    speed = case.relative_speed
    return bool(speed and speed.low and speed.high and speed.low <= truth <= speed.high)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="times the number of reports")
    scale = parser.parse_args().scale
    rows = []
    for name, noise in NOISES.items():
        sizes = REPORTS_BY_SUITE_SIZE.items()
        tallies = [simulate_reports(noise, size, max(round(scale * n), 1)) for size, n in sizes]
        cells = [f"{t.with_slower} / {t.reports - t.all_covered} of {t.reports}" for t in tallies]
        rows.append([name, *cells])
    print("Reports with any `slower` / with any interval that misses the truth\n")
    print(tabulate(rows, ["noise", *(f"{size} cases" for size in REPORTS_BY_SUITE_SIZE)], "github"))


if __name__ == "__main__":
    main()
