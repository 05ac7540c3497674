import math

import pytest

from speedstats.results.records import Trial
from speedstats.stats import effort, means, warmup


def trial(stall_at=None, *, first=0, steps=16, block=1):
    starts = range(first, first + steps, block)
    stalled = [stall_at is not None and stall_at in range(n, n + block) for n in starts]
    samples = tuple(10.0 + 160 / block * each for each in stalled)
    return Trial(samples=samples, warmup_steps=first, steps_per_sample=block)


def counted(*sides):
    logs = means.log_times([means.means(side) for side in sides])
    return [[round(math.exp(log), 3) for log in side] for side in logs]


def stalling(*sides):
    return means.stalling_side([means.means(side) for side in sides])


def test_a_slow_step_under_the_cap_counts_in_full():
    assert counted([Trial(samples=(10.0,) * 7 + (14.0,))]) == [[10.5]]


def test_spikes_on_both_sides_are_capped():
    sides = [trial(1), trial(), trial(5)], [trial(), trial(9), trial()]
    assert counted(*sides) == [[10.625, 10, 10.625], [10, 10.625, 10]]
    assert stalling(*sides) is None


def test_one_spike_is_not_a_habit():
    assert stalling([trial()] * 5, [trial(3)] + [trial()] * 4) is None


def test_stalls_that_only_one_side_has_count_in_full():
    sides = [trial()] * 3, [trial(2), trial(7), trial(11)]
    assert (stalling(*sides), counted(*sides)[1]) == (1, [20] * 3)


@pytest.mark.parametrize("block", [1, 2])
def test_a_stall_that_comes_back_at_its_step_counts_in_full_among_spikes(block):
    late = [trial(30, first=first, block=block) for first in (20, 23)]
    sides = [trial(4), trial(), trial(8), trial()], [trial(), *late, trial()]
    assert counted(*sides) == [[10.625, 10, 10.625, 10], [10, 20, 20, 10]]
    assert stalling(*sides) == 1


def test_a_stall_that_both_sides_have_counts_on_both_and_is_no_warning():
    sides = [trial(8)] * 3, [trial(8)] * 3
    assert (stalling(*sides), counted(*sides)) == (None, [[20] * 3] * 2)


def test_warm_up_lasts_while_times_fall():
    assert [warmup.has_settled([300, 120, 90, 88][:n]) for n in (1, 2, 3, 4)] == [0, 0, 0, 1]


def test_a_fall_that_both_sides_share_is_the_machines():
    times = [100] * 6 + [85] * 6
    assert not warmup.is_falling(times, times)
    assert warmup.is_falling(times, [100] * 12)


@pytest.mark.parametrize("spike", [None, 0, 2, 7])
def test_a_spike_on_the_other_side_does_not_hide_a_slow_start(spike):
    other = [200 if number == spike else 100 for number in range(24)]
    assert warmup.slow_start([130] * 10 + [100] * 14, other) == 10
    assert warmup.slow_start([130, 130, 100] * 3 + [100] * 15, other) == 0


@pytest.mark.parametrize("round_s", [0.04, 0.13, 1, 5])
def test_a_close_case_gets_whole_periods_however_slow_its_steps(round_s):
    count = effort.sample_count(
        round_s=round_s, overhead_s=4, available_s=100, gap=0.02, reach_s=0, may_be_brief=True
    )
    assert count >= 8 and count % 8 == 0
