"""A quick version of scripts/simulate.py."""

import random

import numpy as np
import pytest

from scripts import simulate
from speedstats.results.records import Gate

pytestmark = pytest.mark.slow
LIKE_A_SHARED_MACHINE = simulate.Noise(offset_sd=0.013, tail_freedom=4, spike_rate=0.005)
CHANCE = np.random.default_rng(0)


@pytest.mark.parametrize(("size", "reports"), [(1, 400), (20, 60), (500, 1)])
def test_identical_code_rarely_raises_an_alarm(size, reports):
    tallies = [
        simulate.simulate_reports(noise, size, reports) for noise in simulate.NOISES.values()
    ]
    total = sum(each.reports for each in tallies)
    assert sum(each.with_slower for each in tallies) <= 0.01 * total
    assert sum(each.all_covered for each in tallies) >= 0.98 * total


def slowed(slowdown, every):
    def change(numbers):
        return np.where(numbers % every == 0, 1 + slowdown * every, 1)

    rng = random.Random(0)
    return [simulate.simulate_case(LIKE_A_SHARED_MACHINE, 1, rng, change) for _ in range(200)]


@pytest.mark.parametrize(("slowdown", "every"), [(0.05, 25), (0.1, 32), (0.1, 50), (0.1, 100)])
def test_a_step_that_only_long_trials_reach_hardly_ever_passes(slowdown, every):
    assert sum(case.marker == "pass" for case in slowed(slowdown, every)) <= 0.02 * 200


@pytest.mark.parametrize(("slowdown", "every"), [(0.05, 1), (0.05, 8), (0.25, 8), (0.05, 20)])
def test_a_slowdown_is_caught_and_sized(slowdown, every):
    found = slowed(slowdown, every)
    assert sum(case.verdict == "slower" for case in found) >= 190
    assert sum(simulate.covers(case, 1 / (1 + slowdown)) for case in found) >= 190


@pytest.mark.parametrize(
    "change",
    [
        lambda steps: np.where(steps % 32 == 0, 10.5, 0.9),
        lambda steps: np.where(steps > 25, 1.15, 1),
        lambda steps: np.where(CHANCE.random(len(steps)) < 0.02, 6, 1),
    ],
    ids=["faster steps and a flush", "slower later on", "stalls at random"],
)
def test_a_slowdown_that_short_trials_miss_hardly_ever_passes(change):
    rng = random.Random(0)
    found = [simulate.simulate_case(LIKE_A_SHARED_MACHINE, 1, rng, change) for _ in range(100)]
    assert sum(case.marker == "pass" for case in found) <= 3


def test_a_time_limit_holds_where_processes_draw_a_speed():
    noise, rng = simulate.NOISES["two levels"], random.Random(0)
    gate = Gate(kind="max_time", limit=71, enforced=True)  # The truth is 68 ms.
    found = [simulate.simulate_case(noise, 1, rng, gate=gate) for _ in range(400)]
    assert sum(case.marker == "fail" for case in found) <= 4
