import math

import numpy as np
import pytest
from scipy import stats

from speedstats.method import intervals, suite_noise
from speedstats.method.intervals import Design, t_quantile


def interval(logs, design):
    return intervals.interval(*intervals.mean_and_sd(logs), len(logs), design)


def test_a_fixed_count_gives_the_plain_t_interval():
    logs = [0.01, 0.03, -0.02, 0.04, 0.02, 0.0]
    found = interval(logs, Design(fixed_trials=6))
    expected = stats.ttest_1samp(logs, 0).confidence_interval(0.99)
    assert (found.low, found.high) == pytest.approx(np.exp(expected))


def test_one_trial_has_no_interval():
    found = interval([math.log(2)], Design())
    assert (found.estimate, found.low, found.high) == (2, None, None)


@pytest.mark.parametrize("trials", [2, 3])
@pytest.mark.parametrize("fixed", [False, True])
def test_a_few_processes_that_draw_the_same_speed_prove_nothing(trials, fixed):
    design = Design(fixed_trials=trials if fixed else None)
    assert interval([math.log(1 / 1.35)] * trials, design).high > 1


@pytest.mark.parametrize(
    ("cases", "looks", "runs"), [(1, 2000, 20_000), (3, 300, 100_000), (20, 60, 1_000_000)]
)
def test_all_looks_at_a_bound_together_stay_within_the_confidence(cases, looks, runs):
    design, rng = Design(cases=cases), np.random.default_rng(0)
    counts = np.arange(1, looks + 1)
    first = design.first_look
    widths = np.array([intervals.half_width(1, n, design) for n in counts[first - 1 :]])
    missed = 0
    for _ in range(runs // 2000):
        logs = rng.standard_normal((2000, looks), dtype=np.float32)
        n, sums, squares = (
            x[..., first - 1 :] for x in (counts, logs.cumsum(1), (logs**2).cumsum(1))
        )
        variances = (squares - sums**2 / n) / (n - 1)
        missed += (sums / n > np.sqrt(variances.clip(0)) * widths).any(axis=1).sum()
    assert 0.002 < cases * missed / runs <= 0.005


@pytest.mark.parametrize("rate", [0.05, 1e-4, 5e-8])
def test_the_quantile_without_scipy_is_scipys(rate):
    assert suite_noise._even_t_quantile(10, rate) == pytest.approx(t_quantile(10, rate), rel=1e-7)
