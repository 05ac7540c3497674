import math

import pytest

from speedstats.stats import effort, means, warmup

FLAT = means.means((10.0,) * 8)
STALLED = means.means((10.0,) * 7 + (50.0,))


def test_a_slow_step_under_the_cap_counts_in_full():
    assert means.means((10.0,) * 7 + (14.0,)).capped == 10.5


def test_spikes_on_both_sides_are_capped():
    logs = means.log_times([[STALLED, FLAT, STALLED, FLAT], [FLAT, STALLED, FLAT, FLAT]])
    assert math.exp(logs[0][0]) == pytest.approx(11.25)


def test_one_spike_is_not_a_habit():
    assert means.stalling_side([[FLAT] * 5, [STALLED] + [FLAT] * 4]) is None


def test_one_sides_own_stalls_count_in_full():
    sides = [[FLAT] * 3, [STALLED] * 3]
    assert means.stalling_side(sides) == 1
    assert math.exp(means.log_times(sides)[1][0]) == pytest.approx(15)


def test_warm_up_lasts_while_times_fall():
    assert [warmup.has_settled([300, 120, 90, 88][:n]) for n in (1, 2, 3, 4)] == [0, 0, 0, 1]


def test_a_fall_that_both_sides_share_is_the_machines():
    times = [100] * 6 + [85] * 6
    assert not warmup.is_falling(times, times)
    assert warmup.is_falling(times, [100] * 12)


@pytest.mark.parametrize("round_s", [0.04, 0.13, 1, 5])
def test_a_close_case_gets_whole_periods_however_slow_its_steps(round_s):
    count = effort.sample_count(
        round_s=round_s, overhead_s=4, available_s=100, gap=0.02, looks_further=False
    )
    assert count >= 8 and count % 8 == 0
