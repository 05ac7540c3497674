from dataclasses import replace

import pytest

from speedstats.causes.regressions import signals
from speedstats.core.errors import InputError
from speedstats.database.engine import open_database
from speedstats.history.adding import add_run
from speedstats.history.points import point_of
from speedstats.history.records import Placement
from speedstats.history.releases import release_table
from speedstats.issues import remeasuring
from speedstats.measure import launch, machine
from speedstats.method import cases, forecast
from speedstats.method.outcome import with_cases
from speedstats.method.warnings import warnings_for
from speedstats.reports import classic
from speedstats.results.records import Gate, Measurement, Settings
from tests.method.test_cases import (
    CONDITIONS,
    DEFAULT_GATE,
    ONEFLOW,
    TORCH,
    judged,
    result_of,
    timed,
)

UNLIKE = replace(CONDITIONS, candidate=ONEFLOW)
RUN = replace(CONDITIONS, kind="run", baseline=None, settings=Settings(allocator="steady"))
CROWD = {"other_load": 1, "spare_cores": 0}
CALM = {"other_load": 0, "spare_cores": 0}
LIMIT = Gate(kind="max_time", limit=50, enforced=True)


def thrice_as_slow(conditions, trials=5, load=CROWD, **more):
    return judged(
        timed(*[100] * trials, **load), timed(*[300] * trials, **load), conditions, **more
    )


@pytest.mark.parametrize(
    "candidate", [ONEFLOW, replace(TORCH, execution="compile"), replace(TORCH, threads=1)]
)
def test_unlike_sides_get_no_verdict_in_a_crowd(candidate):
    conditions = replace(CONDITIONS, candidate=candidate)
    case = thrice_as_slow(conditions)
    assert (case.verdict, case.marker, case.confirmed) == ("unsure", "unsure", False)
    assert case.relative_speed.low is None and cases.mark_case(case, result_of(conditions)) == case
    assert [each.code for each in warnings_for(case, conditions)] == ["crowded"]
    assert forecast.trials_to_settle(case, conditions) is None
    assert point_of(case, conditions)["level"] is None


@pytest.mark.parametrize(
    ("conditions", "load", "params"),
    [
        (CONDITIONS, CROWD, {}),
        (UNLIKE, {"other_load": 0.3, "spare_cores": 0}, {}),
        (UNLIKE, {"other_load": 20, "spare_cores": 60}, {}),
        (UNLIKE, CROWD, {"device": "cuda"}),
    ],
)
def test_load_that_biases_nothing_leaves_the_verdict(conditions, load, params):
    case = thrice_as_slow(conditions, load=load, params=params)
    assert (case.verdict, case.marker) == ("slower", "fail")
    assert point_of(case, conditions)["level"] == pytest.approx(-1.0986, abs=1e-4)


def test_a_single_trial_shows_no_gulf_in_a_crowd():
    conditions = replace(UNLIKE, settings=Settings(trials=1))
    assert thrice_as_slow(conditions, 1, load={}).verdict == "slower"
    assert thrice_as_slow(conditions, 1).verdict == "unsure"


def test_the_budget_is_not_spent_on_a_crowd():
    goes_on = [cases.needs_trial(thrice_as_slow(UNLIKE, trials), UNLIKE) for trials in (3, 4)]
    assert goes_on == [True, False]


@pytest.mark.parametrize(
    ("limit", "load", "marker"), [(50, {}, "fail"), (50, CROWD, "unsure"), (200, CROWD, "pass")]
)
def test_a_crowd_fails_no_limit_and_enters_no_history(limit, load, marker):
    case = judged(None, timed(*[100] * 9, **load), RUN, (replace(LIMIT, limit=limit),))
    assert case.marker == marker
    assert (point_of(case, RUN)["level"] is None) == bool(load)


def test_trials_in_a_passing_crowd_are_not_counted():
    def side(crowded_ms):
        calm, crowded = timed(100, 101, 99, **CALM).trials, timed(crowded_ms, **CROWD).trials
        return Measurement(status="ok", trials=(calm + 2 * crowded) * 6)

    case = judged(side(150), side(450), UNLIKE)
    assert (case.verdict, case.candidate.value) == ("same", pytest.approx(100, rel=1e-3))
    assert len(case.candidate.trials) == 30 and not warnings_for(case, UNLIKE)


def test_a_trial_that_is_left_out_does_not_steer_the_forecast():
    def case(*crowded_ms):
        baseline = (
            timed(*[100] * 6, **CALM).trials + timed(*[100] * len(crowded_ms), **CROWD).trials
        )
        candidate = timed(*[97, 103] * 3, **CALM).trials + timed(*crowded_ms, **CROWD).trials
        return judged(*(Measurement(status="ok", trials=t) for t in (baseline, candidate)), UNLIKE)

    assert forecast.trials_to_settle(case(900), UNLIKE) == forecast.trials_to_settle(case(), UNLIKE)


def test_the_rounding_of_clock_ticks_is_no_crowd():
    case = judged(timed(*[1] * 9, **CROWD), timed(*[3] * 9, **CROWD), UNLIKE)
    assert case.verdict == "slower"


def test_alike_sides_go_on_to_their_long_trials_though_a_limit_is_spoilt():
    side = timed(*[100] * 5, **CROWD)
    side = replace(side, trials=tuple(replace(each, is_long=False) for each in side.trials))
    case = judged(side, side, CONDITIONS, (DEFAULT_GATE, LIMIT))
    assert [gate.marker for gate in case.gates] == ["pass", "unsure"]
    assert cases.needs_trial(case, CONDITIONS)


@pytest.mark.parametrize(("load", "marker"), [(CALM, "fail"), (CROWD, "unsure")])
def test_stored_runs_did_not_share_a_crowd(load, marker):
    conditions = replace(CONDITIONS, kind="diff")
    sides = judged(
        timed(*[100] * 5, **CALM), timed(*[300] * 5, **load), CONDITIONS, (DEFAULT_GATE, LIMIT)
    )
    case = cases.mark_case(sides, result_of(conditions))
    assert [gate.marker for gate in case.gates] == [marker, marker]
    assert (case.confirmed, bool(case.warnings)) == (load is CALM, load is CROWD)
    reworded = replace(case, warnings=tuple(replace(w, remedy="Older.") for w in case.warnings))
    assert cases.mark_case(reworded, result_of(conditions)) == case


def test_a_spoilt_ratio_reaches_no_filter_and_clears_no_suspect(monkeypatch):
    calm, crowded = (
        with_cases(result_of(UNLIKE), [thrice_as_slow(UNLIKE, load=load)]) for load in (CALM, CROWD)
    )
    assert "Relative speed: 0.33" in classic.render(calm)
    assert "Relative speed" not in classic.render(crowded)
    monkeypatch.setattr(remeasuring, "_measure", lambda *_: crowded)
    with pytest.raises(InputError, match="Other programs took the cores"):
        remeasuring.confirmed(signals(calm), calm, None)


def test_a_crowded_run_replaces_no_reading_of_a_release(tmp_path):
    engine = open_database(str(tmp_path / "history.db"))
    for day, (version, time_ms, load) in enumerate(
        [("1.0", 100, CALM), ("1.1", 150, CALM), ("1.1", 100, CROWD)], 1
    ):
        result = replace(
            result_of(RUN), run_id=str(day), started_at=f"2026-01-0{day}T00:00:00+00:00"
        )
        case = judged(None, timed(*[time_ms] * 12, **load), RUN, ())
        add_run(engine, with_cases(result, [case]), Placement(version=version))
    assert [each.code for each in warnings_for(case, RUN)] == ["crowded"]
    with engine.connect() as connection:
        (cell,) = release_table(connection, "1.0").sheets[0].rows["c"]
    engine.dispose()
    assert cell.marker == "fail"


@pytest.mark.parametrize(("threads", "spare"), [(["2", "2"], 4), (["16"], 0), (["2,1"], 0)])
def test_cores_that_no_thread_takes_are_spare(monkeypatch, threads, spare):
    monkeypatch.setattr(machine, "allowed_cpus", lambda: tuple(range(8)))
    assert launch.spare_cores([{"OMP_NUM_THREADS": each} for each in threads]) == spare
