from dataclasses import replace

import pytest

from speedstats.method import cases, forecast
from speedstats.method import verdict as rules
from speedstats.method.conditions import Conditions
from speedstats.method.outcome import outcome
from speedstats.method.warnings import warnings_for
from speedstats.reports import terminal
from speedstats.results.records import (
    Case,
    Fault,
    Gate,
    Interval,
    Machine,
    Measurement,
    PlanSummary,
    Result,
    Settings,
    Side,
    Trial,
)

TORCH, ONEFLOW = Side(target="a", framework="torch"), Side(target="b", framework="oneflow")
CONDITIONS = Conditions(
    baseline=TORCH,
    candidate=TORCH,
    machines={"m": Machine(host="m", cores=2)},
    settings=Settings(indifference=0.5, timing="turns"),
)
DEFAULT_GATE = Gate(kind="not_slower", limit=0.03, enforced=True)


def result_of(conditions, *cases):
    return Result(**vars(conditions), outcome="pass", complete=True, cases=cases)


def timed(*times_ms, **facts):
    trials = tuple(Trial(samples=(float(each),) * 8, is_long=True, **facts) for each in times_ms)
    return Measurement(status="ok", trials=trials)


def having(status):
    return timed(10) if status == "ok" else Measurement(status=status, fault=Fault(message="no"))


def judged(baseline, candidate, conditions=CONDITIONS, gates=(DEFAULT_GATE,), **more):
    case = Case(id="c", machine="m", baseline=baseline, candidate=candidate, gates=gates, **more)
    return cases.judge_case(case, conditions)


STEADY = timed(100, 100, 100, 100, 100)


@pytest.mark.parametrize(
    ("low", "estimate", "high", "verdict", "marker"),
    [
        (0.93, 0.96, 0.99, "slower", "fail"),
        (0.92, 0.96, 1.001, "unsure", "unsure"),
        (0.96, 0.975, 0.99, "unsure", "unsure"),
        (0.971, 0.98, 0.99, "same", "pass"),
        (0.9705, 0.98, 0.99, "unsure", "unsure"),
        (0.98, 1.02, 1.06, "unsure", "pass"),
        (1.01, 1.04, 1.07, "faster", "pass"),
        (None, 0.5, None, "unsure", "unsure"),
    ],
)
def test_verdict_and_default_gate(low, estimate, high, verdict, marker):
    speed = Interval(estimate=estimate, low=low, high=high)
    assert (rules.verdict(speed, 0.03), rules.marker(DEFAULT_GATE, speed, None)) == (
        verdict,
        marker,
    )


@pytest.mark.parametrize(
    ("kind", "limit", "marker"),
    [
        *[("min_speed", *each) for each in ((1.0, "pass"), (1.15, "unsure"), (1.3, "fail"))],
        *[("max_time", *each) for each in ((111, "pass"), (100, "unsure"), (89, "fail"))],
    ],
)
def test_a_limit_needs_the_whole_interval_on_one_side(kind, limit, marker):
    speed, time = (
        Interval(estimate=1.15, low=1.1, high=1.2),
        Interval(estimate=99, low=90, high=110),
    )
    assert rules.marker(Gate(kind=kind, limit=limit, enforced=True), speed, time) == marker


@pytest.mark.parametrize(("high", "verdict"), [(0.99, "unsure"), (0.98, "slower")])
def test_a_slowdown_must_be_clear_of_half_the_tolerance(high, verdict):
    speed = Interval(estimate=0.96, low=0.93, high=high)
    assert rules.verdict(speed, 0.03, indifference=0.5) == verdict


def test_a_case_stops_when_its_gate_is_settled_and_reads_as_not_slower():
    case = judged(timed(100, 100, 100, 100), timed(97, 98, 96.5, 97.5))
    assert (case.verdict, case.marker, cases.needs_trial(case, CONDITIONS)) == (
        "unsure",
        "pass",
        False,
    )
    report = terminal.render(result_of(CONDITIONS, case))
    assert "not slower (" in report and "Passed" in report and "unsure" not in report


@pytest.mark.parametrize(("size", "trials"), [(1, 4), (5, 5), (20, 6), (500, 9)])
def test_among_many_cases_only_an_alarm_needs_more_trials(size, trials):
    conditions = replace(CONDITIONS, plan=PlanSummary(hash="", size=size))

    def marker(time_ms, count):
        return judged(timed(*[100] * count), timed(*[time_ms] * count), conditions).marker

    assert [marker(110, trials - 1), marker(110, trials)] == ["unsure", "fail"]
    assert [marker(100, 3), marker(100, 4), marker(90, 4)] == ["unsure", "pass", "pass"]


def test_five_trials_of_five_cases_show_a_noiseless_slowdown():
    settings = replace(CONDITIONS.settings, trials=5)
    conditions = replace(CONDITIONS, plan=PlanSummary(hash="", size=5), settings=settings)
    assert judged(STEADY, timed(*[130] * 5), conditions).verdict == "slower"


def test_a_cautious_forecast_promises_no_end_to_a_case_at_the_tolerance():
    case = judged(timed(*[100] * 6), timed(*[100.5, 104.5] * 3))
    assert forecast.trials_to_settle(case, CONDITIONS)
    assert forecast.trials_to_settle(case, CONDITIONS, is_cautious=True) is None


def test_load_on_cores_beyond_a_quota_is_not_called_busy():
    side = timed(*[100] * 5, other_load=3, spare_cores=62)
    assert not warnings_for(judged(side, side), CONDITIONS)


def test_the_ratio_is_that_of_the_times_shown():
    case = judged(timed(100, 130, 90, 100, 95), timed(110, 144, 99, 111, 104))
    assert case.relative_speed.estimate == pytest.approx(case.baseline.value / case.candidate.value)
    assert (case.verdict, case.marker, case.confirmed) == ("slower", "fail", True)


@pytest.mark.parametrize(
    ("baseline", "candidate", "other", "verdict", "failure"),
    [
        ("ok", "crashed", TORCH, "failed", "new"),
        ("oom", "ok", TORCH, "failed", "fixed"),
        ("error", "timeout", TORCH, "failed", "both"),
        ("ok", "unsupported", TORCH, "failed", "new"),
        ("ok", "unsupported", ONEFLOW, "skipped", None),
        ("unsupported", "ok", TORCH, "skipped", None),
        ("missing", "ok", TORCH, "added", None),
        ("ok", "missing", TORCH, "removed", None),
    ],
)
def test_statuses(baseline, candidate, other, verdict, failure):
    case = judged(having(baseline), having(candidate), replace(CONDITIONS, candidate=other))
    assert (case.verdict, case.failure, case.relative_speed) == (verdict, failure, None)
    assert not cases.needs_trial(case, CONDITIONS)


@pytest.mark.parametrize(("policy", "verdict"), [("require", "mismatch"), ("warn", "same")])
def test_different_work_gets_a_ratio_only_when_allowed(policy, verdict):
    case = judged(STEADY, STEADY, same_work="differs", same_work_policy=policy)
    assert (case.verdict, case.relative_speed is None) == (verdict, policy == "require")


def test_an_open_gate_keeps_a_settled_verdict_going():
    gate = Gate(kind="min_speed", limit=2.0, enforced=True)
    case = judged(timed(195, 205, 200, 198, 203), STEADY, gates=(gate,))
    assert case.verdict == "faster"
    assert cases.needs_trial(case, CONDITIONS)


def test_outcomes():
    slower, same = judged(STEADY, timed(*[120] * 5)), judged(STEADY, STEADY)
    unsure, broken = judged(timed(10), timed(10)), judged(STEADY, having("error"))
    advisory = replace(slower, gates=(replace(slower.gates[0], enforced=False),))
    skipped = judged(having("unsupported"), STEADY)

    def of(*found, complete=True, strict=False):
        return outcome(found, complete=complete, strict=strict)

    assert (of(same), of(advisory), of(unsure), of(same, skipped, strict=True)) == ("pass",) * 4
    assert (of(same, slower), of(unsure, strict=True)) == ("fail",) * 2
    assert (of(slower, broken), of(same, complete=False), of(skipped)) == ("error",) * 3


def test_the_forecast_is_the_count_that_settles_it():
    times = [97, 103] * 3
    more = forecast.trials_to_settle(judged(timed(*[100] * 6), timed(*times)), CONDITIONS)

    def marker_after(count):
        return judged(timed(*[100] * count), timed(*(times * 9)[:count])).marker

    assert (marker_after(6 + more + more % 2), marker_after(6 + more // 2)) == ("pass", "unsure")


SPIKY = Measurement(status="ok", trials=(Trial(samples=(100.0,) * 7 + (500.0,), is_long=True),) * 5)
DRIFTING = timed(100, 100, 120, 150, 150)


@pytest.mark.parametrize(
    ("baseline", "candidate", "codes"),
    [
        (STEADY, STEADY, []),
        (STEADY, SPIKY, ["stalls"]),
        (DRIFTING, DRIFTING, ["drift"]),
        (STEADY, timed(*[100] * 5, warmup_settled=False), ["warmup"]),
        (STEADY, timed(*[100] * 5, other_load=0.9), ["busy"]),
        (timed(*[100] * 5, cpu_s=0.8), timed(*[100] * 5, cpu_s=1.6), ["cores"]),
        (STEADY, timed(80, 125, 100, 80, 125), ["allocator"]),
    ],
)
def test_warnings_come_with_a_remedy(baseline, candidate, codes):
    conditions = replace(CONDITIONS, settings=replace(CONDITIONS.settings, allocator="system"))
    found = warnings_for(judged(baseline, candidate, conditions), conditions)
    assert [each.code for each in found] == codes
    assert all(each.remedy for each in found)
