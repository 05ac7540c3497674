from dataclasses import replace

import pytest

from speedstats.history.points import point_of
from speedstats.judge import cases, prospects
from speedstats.judge.warnings import warnings_for
from speedstats.measure import launch, machine
from speedstats.results.records import Gate, Settings
from tests.judge.test_cases import HEAD, ONEFLOW, TORCH, judged, timed

UNLIKE = replace(HEAD, candidate=ONEFLOW)
CROWD = {"other_load": 1, "spare_cores": 0}


def thrice_as_slow(head, trials=5, load=CROWD, **more):
    return judged(timed(*[100] * trials, **load), timed(*[300] * trials, **load), head, **more)


@pytest.mark.parametrize(
    "candidate", [ONEFLOW, replace(TORCH, execution="compile"), replace(TORCH, threads=1)]
)
def test_unlike_sides_get_no_verdict_in_a_crowd(candidate):
    head = replace(HEAD, candidate=candidate)
    case = thrice_as_slow(head)
    assert (case.verdict, case.marker, case.confirmed) == ("unsure", "unsure", False)
    assert case.relative_speed.low is None and cases.mark_case(case, head) == case
    assert [each.code for each in warnings_for(case, head)] == ["crowded"]
    assert prospects.trials_to_settle(case, head) is None
    assert point_of(case, head)["level"] is None


@pytest.mark.parametrize(
    ("head", "load", "params"),
    [
        (HEAD, CROWD, {}),
        (UNLIKE, {"other_load": 0.3, "spare_cores": 0}, {}),
        (UNLIKE, {"other_load": 20, "spare_cores": 60}, {}),
        (UNLIKE, CROWD, {"device": "cuda"}),
    ],
)
def test_load_that_biases_nothing_leaves_the_verdict(head, load, params):
    case = thrice_as_slow(head, load=load, params=params)
    assert (case.verdict, case.marker) == ("slower", "fail")
    assert point_of(case, head)["level"] == pytest.approx(-1.0986, abs=1e-4)


def test_a_single_trial_shows_no_gulf_in_a_crowd():
    head = replace(UNLIKE, settings=Settings(trials=1))
    assert thrice_as_slow(head, 1, load={}).verdict == "slower"
    assert thrice_as_slow(head, 1).verdict == "unsure"


def test_the_budget_is_not_spent_on_a_crowd():
    goes_on = [cases.needs_trial(thrice_as_slow(UNLIKE, trials), UNLIKE) for trials in (4, 5)]
    assert goes_on == [True, False]


@pytest.mark.parametrize(
    ("limit", "load", "marker"), [(50, {}, "fail"), (50, CROWD, "unsure"), (200, CROWD, "pass")]
)
def test_a_crowd_fails_no_limit_and_enters_no_history(limit, load, marker):
    head = replace(HEAD, kind="run", baseline=None, settings=Settings(allocator="steady"))
    gates = (Gate(kind="max_time", limit=limit, enforced=True),)
    case = judged(None, timed(*[100] * 9, **load), head, gates)
    assert case.marker == marker
    assert (point_of(case, head)["level"] is None) == bool(load)


@pytest.mark.parametrize(("threads", "spare"), [(["2", "2"], 4), (["16"], 0), (["2,1"], 0)])
def test_cores_that_no_thread_takes_are_spare(monkeypatch, threads, spare):
    monkeypatch.setattr(machine, "allowed_cpus", lambda: tuple(range(8)))
    assert launch.spare_cores([{"OMP_NUM_THREADS": each} for each in threads]) == spare
