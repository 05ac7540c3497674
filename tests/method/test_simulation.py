"""A quick version of benchmarks/simulate_verdicts.py, and slowdowns that hide in a few steps."""

import numpy as np
import pytest

from benchmarks import simulate_verdicts as simulate
from speedstats.results.records import Gate

pytestmark = pytest.mark.slow
LIKE_A_SHARED_MACHINE = {"offset_sd": 0.013, "tail_freedom": 4, "spike_rate": 0.005}
MACHINES = pytest.mark.parametrize(
    "noise",
    [simulate.Noise(**LIKE_A_SHARED_MACHINE, can_share=each) for each in (False, True)],
    ids=["turns", "shared"],
)
CHANCE = np.random.default_rng(0)


def covers(case, truth):
    return case.relative_speed.low <= truth <= case.relative_speed.high


def every(period, slowdown):
    return lambda numbers: np.where(numbers % period == 0, 1 + slowdown * period, 1)


@pytest.mark.parametrize(
    ("count_wrong", "size", "reports"),
    [
        (simulate.false_alarms, 1, 100),
        (simulate.false_alarms, 20, 5),
        (simulate.false_passes, 20, 100),
    ],
)
def test_whole_runs_keep_both_promises(count_wrong, size, reports):
    counts = [count_wrong(noise, size, reports) for noise in simulate.NOISES.values()]
    assert sum(counts) <= 0.01 * reports * len(counts)


@pytest.mark.parametrize("noise", simulate.NOISES)
def test_the_bounds_keep_both_promises_for_a_report_of_any_size(noise):
    pool = simulate.trial_pool(simulate.NOISES[noise], 10)
    for size, reports in ((1, 4000), (20, 2000), (500, 500)):
        assert max(simulate.wrong_by_bounds(pool, size, reports)) <= 0.01 * reports


@MACHINES
@pytest.mark.parametrize(("slowdown", "period"), [(0.05, 25), (0.1, 32), (0.1, 50), (0.1, 100)])
def test_a_step_that_only_long_trials_reach_hardly_ever_passes(noise, slowdown, period):
    found = simulate.simulate_cases(noise, every(period, slowdown), 100)
    assert sum(case.marker == "pass" for case in found) <= 2


@MACHINES
@pytest.mark.parametrize(("slowdown", "period"), [(0.05, 1), (0.05, 8), (0.25, 8), (0.05, 20)])
def test_a_slowdown_is_caught_and_sized(noise, slowdown, period):
    found = simulate.simulate_cases(noise, every(period, slowdown), 100)
    assert sum(case.verdict == "slower" for case in found) >= 95
    assert sum(covers(case, 1 / (1 + slowdown)) for case in found) >= 95


@MACHINES
@pytest.mark.parametrize(
    "change",
    [
        lambda steps: np.where(steps % 32 == 0, 10.5, 0.9),
        lambda steps: np.where(steps > 25, 1.15, 1),
        lambda steps: np.where(CHANCE.random(len(steps)) < 0.02, 6, 1),
    ],
    ids=["faster steps and a flush", "slower later on", "stalls at random"],
)
def test_a_slowdown_that_short_trials_miss_hardly_ever_passes(noise, change):
    found = simulate.simulate_cases(noise, change, 100)
    assert sum(case.marker == "pass" for case in found) <= 3


def test_a_time_limit_holds_where_processes_draw_a_speed():
    noise = simulate.Noise(levels=(1, 1.27), offset_sd=0, step_sd=0.01)
    gate = Gate(kind="max_time", limit=71, enforced=True)  # The truth is 68 ms.
    found = simulate.simulate_cases(
        noise, simulate.evenly(0), 400, gate=gate, budget_s=simulate.EDGE_BUDGET_S
    )
    assert sum(case.marker == "fail" for case in found) <= 4
