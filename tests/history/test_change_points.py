import csv
import json
import math
import random

import pytest

from benchmarks.simulate_history import TOLERANCE, drifts, false_alarms, series, steps
from speedstats.history.change_points import find_shifts
from speedstats.history.overdue import due_s
from speedstats.history.trends import trend
from tests.stored import DATA, needs_data

DAY = 86400


def levels(*stretches):
    rng = random.Random(0)
    return [rng.gauss(0, 0.005) - math.log(time) for time, count in stretches for _ in range(count)]


def starts(found):
    return [shift.first_after for shift in found]


def test_flat_series_seldom_alert():
    assert false_alarms(2000, 0.01) <= 2


def test_steps_are_found_by_the_fourth_slow_point():
    assert steps(400, 0.01)[0] >= 380


def test_drift_is_found():
    found, named = drifts(50)
    assert found == 50 and named >= 40


@pytest.mark.parametrize("seed", range(3))
def test_checking_after_every_point_gives_the_same_shifts(seed):
    whole = series(random.Random(seed), 0.02, lambda n: 0.2 * (n > 50) + max(n - 100, 0) / 500)
    found = find_shifts(whole, TOLERANCE)
    for end in range(0, len(whole), 3):
        assert find_shifts(whole[:end], TOLERANCE) == [s for s in found if s.found_at < end]
    assert len(found) > 1


def test_a_long_drift_is_seldom_taken_for_steps():
    drifting = (series(random.Random(n), 0.01, lambda n: max(n - 30, 0) / 500) for n in range(40))
    found = [trend(each, 0.03).slowdowns for each in drifting]
    assert sum(len(each) == 1 and each[0].is_drift for each in found) >= 30


def test_a_large_early_step_hides_no_later_small_one():
    assert starts(trend(levels((1, 10), (3, 40), (3.15, 10)), 0.03).slowdowns) == [10, 50]


def test_three_slow_points_are_a_spike_and_a_recovery_ends_a_slowdown():
    assert not trend(levels((1, 20), (2, 3), (1, 20)), 0.03).shifts
    recovered = trend(levels((1, 20), (2, 4), (1, 4)), 0.03)
    assert starts(recovered.shifts) == [20, 24] and not recovered.slowdowns
    assert starts(trend(levels((1, 20), (2, 9), (1.5, 9)), 0.03).slowdowns) == [20]


def test_a_series_that_jumps_between_two_speeds_has_no_step():
    jumping = levels(*[(1, 2), (9, 1), (1, 1), (9, 2)] * 8, (9, 7), (1, 6))
    assert not trend(jumping, 0.03).shifts


def test_a_spike_just_before_a_step_is_blamed_on_neither_side():
    (shift,) = trend(levels((1, 20), (1.5, 1), (1.1, 9)), 0.03).slowdowns
    assert (shift.last_before, shift.first_after) == (19, 21)


def test_a_schedule_allows_for_weekends_and_irregular_runs_have_none():
    assert due_s([n * DAY for n in range(10)]) == 10.5 * DAY
    assert due_s([n * DAY for n in range(26) if n % 7 < 5]) == 28.5 * DAY
    assert due_s([n * DAY for n in (0, 1, 9, 10, 30, 31, 60)]) is None


def real_series():
    """Load real series as logarithms, where higher is better."""
    folder, found = DATA / "series", {}
    for name in ("mozilla-runs1", "mozilla-runs5"):
        rows = json.loads((folder / f"{name}.json").read_text())["test_runs"]
        found[name] = [-math.log(row[3]) for row in sorted(rows, key=lambda row: row[2])]
    rows = sorted(
        json.loads((folder / "nyrkio-tigerbeetle.json").read_text()), key=lambda r: r["timestamp"]
    )
    figures = (m for row in rows for m in row["metrics"] if m["name"] == "load_accepted")
    found["tigerbeetle"] = [math.log(metric["value"]) for metric in figures]
    lines = (folder / "conbench-outlier_A.csv").read_text().splitlines()
    found["conbench"] = [
        -math.log(float(row[1])) for row in csv.reader(lines[3:]) if row[1] != "NaN"
    ]
    return found


@needs_data
def test_real_series():
    found = {name: starts(find_shifts(own, TOLERANCE)) for name, own in real_series().items()}
    assert found["mozilla-runs1"] == [111] and not found["conbench"]
    # It jumps fortyfold between two speeds, of which the faster does creep by 5%.
    jumping = find_shifts(real_series()["mozilla-runs5"], TOLERANCE)
    assert all(abs(shift.after - shift.before) < 0.06 for shift in jumping)
    assert {15, 71} <= {*found["tigerbeetle"]} and 10 not in found["tigerbeetle"]


@pytest.mark.parametrize("noise", [0, 0.003, 0.01])
def test_a_ramp_is_one_drift_with_its_whole_size(noise):
    (drift,) = trend(
        series(random.Random(0), noise, lambda n: max(n - 100, 0) / 250), 0.03
    ).slowdowns
    assert drift.is_drift and drift.before - drift.after == pytest.approx(0.4, abs=0.02)


def test_two_steps_are_not_taken_for_a_ramp():
    found = trend(levels((1, 30), (1.1, 6), (1.21, 20)), 0.03).slowdowns
    assert starts(found) == [30, 36] and not any(each.is_drift for each in found)


def test_a_new_level_may_be_far_noisier_than_the_old():
    assert starts(trend(levels((1, 30), (1.5, 1), (2.2, 1), (1.7, 1), (2, 1)), 0.03).slowdowns) == [
        30
    ]


@pytest.mark.parametrize("before", [0, 1, 3, 20])
@pytest.mark.parametrize("after", [4, 9, 30])
def test_three_fast_runs_are_no_slowdown(before, after):
    assert not trend(levels((1, before), (0.6, 3), (1, after)), 0.03).slowdowns


def test_imprecise_points_are_weak_evidence():
    slower = levels((1, 30), (1.06, 4))
    assert find_shifts(slower, TOLERANCE, [0.004] * 34)
    assert not find_shifts(slower, TOLERANCE, [0.004] * 30 + [0.05] * 4)


@pytest.mark.parametrize("between", [(0.9, 3), (1.1, 3), (1.25, 1)])
def test_odd_points_before_a_step_hide_none_of_it(between):
    found = trend(levels((1, 20), between, (1.5, 30)), 0.03).slowdowns
    assert sum(each.before - each.after for each in found) == pytest.approx(math.log(1.5), abs=0.02)


def test_early_spikes_do_not_hide_a_step():
    assert starts(trend(levels((1, 5), (2, 3), (1, 22), (1.07, 6)), 0.03).slowdowns) == [30]


@pytest.mark.parametrize("spikes", [1, 2, 3])
def test_spikes_do_not_add_to_a_drift(spikes):
    drifted = levels(
        (1, 15), *((1.004**n, 1) for n in range(30)), (1.127, 15), (1.46, spikes), (1.127, 4)
    )
    for end in range(60, len(drifted)):
        (drift,) = trend(drifted[:end], 0.03).slowdowns
        assert drift.before - drift.after == pytest.approx(0.12, abs=0.01)
