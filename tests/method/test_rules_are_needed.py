"""Each rule of the method has a simulated case that goes wrong when the rule is taken away."""

import math
from dataclasses import replace

import numpy as np
import pytest

from benchmarks import simulate_verdicts as simulate
from benchmarks.simulate_verdicts import Noise, evenly
from speedstats.method import estimators, intervals, pilot, sampling, timed_cases, warmup
from speedstats.method.constants import METHOD
from tests.method.test_simulation import covers, every

pytestmark = pytest.mark.slow
RUNS = 60


def constant(module, **changes):
    return module, "METHOD", replace(METHOD, **changes)


def fails(case):
    return case.marker == "fail"


def passes(case):
    return case.marker == "pass"


def is_open(case):
    return case.marker == "unsure"


def never(*_):
    return False


def unless_plain(precise, reference, result, least_sd=None, really=estimators._disagree):
    return least_sd is None and really(precise, reference, result)


RULES = {
    "the assumed spread before the first look": (
        constant(intervals, prior_sd=0),
        (Noise(levels=(1, 1.12), offset_sd=0, step_sd=0.01), evenly(0)),
        lambda case: not covers(case, 1),
    ),
    "alpha spending": (
        (intervals.Design, "error_rate", lambda self, trials: 0.05),
        (Noise(offset_sd=0.02), evenly(simulate.HARMFUL)),
        passes,
    ),
    "the long trial": (
        constant(sampling, long_samples=8),
        (Noise(), every(50, 0.1)),
        passes,
    ),
    "trials that stay long": (
        (pilot, "would_mislead", never),
        (Noise(can_share=True), every(50, 0.1)),
        lambda case: not fails(case),
    ),
    "whole periods": (
        (sampling, "_whole_periods", lambda count: max(count // 8 * 8 + 3, 2)),
        (Noise(step_sd=0.001, offset_sd=0.001), lambda n: np.where(n % 8 == 3, 1.7, 0.9)),
        lambda case: abs(math.log(case.relative_speed.estimate)) > 0.005,
    ),
    "warm-up against the other side": (
        (warmup, "_slow_run", lambda series, kept, least: 0),
        (Noise(slow_start=(0, 30)), evenly(0)),
        fails,
    ),
    "warm-up that both sides need": (
        constant(warmup, slow_start=math.inf),
        (Noise(slow_start=(20, 20), slow_factor=3), evenly(0)),
        lambda case: case.candidate.value > 1.1 * simulate.STEP_MS,
    ),
    "winsorising": (
        constant(estimators, winsor_limit=math.inf),
        (Noise(spike_rate=0.005), evenly(0.05)),
        is_open,
    ),
    "the plain mean, where winsorising disagrees": (
        (estimators, "_disagree", never),
        (Noise(), lambda steps: np.where(steps % 8 == 0, 4, 0.8)),
        lambda case: not fails(case),
    ),
    "turns, where a shared core disagrees": (
        (estimators, "_disagree", unless_plain),
        (Noise(can_share=True, shared_bias=1.2), evenly(0)),
        lambda case: not passes(case),
    ),
    "an interval that holds the plain ratio in turns": (
        (timed_cases, "holding", lambda found, reference: found),
        (
            Noise(can_share=True, shared_bias=1.04, drift_sd=0.05, step_sd=0.01, offset_sd=0.001),
            evenly(0),
        ),
        fails,
    ),
}


@pytest.mark.parametrize("rule", RULES)
def test_a_case_goes_wrong_without(rule, monkeypatch):
    removal, (noise, change), is_wrong = RULES[rule]

    def wrong():
        estimators._log_means.cache_clear()
        found = simulate.simulate_cases(noise, change, RUNS, budget_s=simulate.EDGE_BUDGET_S)
        return sum(map(is_wrong, found))

    with_it = wrong()
    monkeypatch.setattr(*removal)
    without_it = wrong()
    estimators._log_means.cache_clear()
    print(rule, with_it, without_it)
    assert without_it >= with_it + 0.1 * RUNS


def test_a_large_report_raises_false_alarms_without_the_bonferroni_correction(monkeypatch):
    pool = simulate.trial_pool(Noise(offset_sd=0.02), 10)
    assert simulate.wrong_by_bounds(pool, 100, 200)[0] <= 2
    design = intervals.Design
    monkeypatch.setattr(intervals, "Design", lambda cases=1: design())
    assert simulate.wrong_by_bounds(pool, 100, 200)[0] > 20
