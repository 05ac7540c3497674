"""The measuring loop on a fake clock: budgets, stopping and retries."""

import math
import random

import pytest

from speedstats.measure.faults import SideFault
from tests.run.simulated_workers import START_S, Simulation

pytestmark = pytest.mark.usefixtures("in_tmp")
STEP_S = 0.05


def luck(step, spread):
    """Each process has a speed of its own."""
    return math.exp(random.Random(f"{step.role} {step.process}").gauss(0, spread))


def codes(record):
    return [warning.code for warning in record.warnings]


@pytest.mark.parametrize(("slowdown", "marker"), [(1, "pass"), (1.1, "fail")])
def test_a_clear_case_stops_at_the_first_look(slowdown, marker, monkeypatch):
    simulation = Simulation(lambda step: STEP_S * (slowdown if step.role == "candidate" else 1))
    (case,) = simulation.run(monkeypatch).cases
    assert (case.marker, len(case.candidate.trials)) == (marker, 4)
    assert case.relative_speed.estimate == pytest.approx(1 / slowdown)
    assert simulation.processes == {"baseline": 4, "candidate": 4}


def test_the_budget_goes_to_the_open_case_and_ends_it_unsure(monkeypatch):
    simulation = Simulation(lambda step: STEP_S * luck(step, 0.2 if step.batch_size == 2 else 0))
    result = simulation.run(monkeypatch, (1, 2), budget_s=120)
    quiet, noisy = result.cases
    assert (quiet.marker, noisy.marker, result.outcome) == ("pass", "unsure", "pass")
    assert len(quiet.candidate.trials) == 4 < len(noisy.candidate.trials)
    assert result.duration_s == pytest.approx(120, abs=START_S + noisy.trial_s)


def test_every_case_gets_a_trial_before_any_gets_another_and_the_order_changes(monkeypatch):
    simulation = Simulation(lambda step: STEP_S)
    simulation.run(monkeypatch, (1, 2, 3, 4), trials=3)
    rounds = [tuple(simulation.built[start : start + 4]) for start in (0, 4, 8)]
    assert [sorted(each) for each in rounds] == [[1, 2, 3, 4]] * 3 and len(set(rounds)) > 1
    assert simulation.processes["candidate"] == 3


def test_a_budget_that_leaves_a_case_unmeasured_is_an_error(monkeypatch):
    result = Simulation(lambda step: 5).run(monkeypatch, (1, 2, 3), budget_s=20)
    assert (result.complete, result.outcome, codes(result)) == (False, "error", ["budget"])


def test_compiling_costs_no_budget_until_a_verdict_is_possible(monkeypatch):
    simulation = Simulation(lambda step: STEP_S if step.number else 25)
    result = simulation.run(monkeypatch, budget_s=60)
    assert result.outcome == result.cases[0].marker == "pass" and result.duration_s > 4 * 50


def test_a_case_that_hangs_is_retried_only_after_the_others_are_settled(monkeypatch):
    def step_s(step):
        return math.inf if (step.role, step.batch_size) == ("candidate", 2) else STEP_S

    simulation = Simulation(step_s)
    good, hung = simulation.run(monkeypatch, (1, 2)).cases
    assert (good.marker, hung.failure, hung.candidate.status) == ("pass", "new", "timeout")
    assert simulation.built[-3:] == [2] * 3 and simulation.built.count(1) == 4


def test_one_crash_of_the_baseline_does_not_hide_a_slowdown(monkeypatch):
    def step_s(step):
        if (step.role, step.process) == ("baseline", 2):
            raise SideFault("crashed", "It died.")
        return STEP_S * (1.1 if step.role == "candidate" else 1)

    (case,) = Simulation(step_s).run(monkeypatch).cases
    assert (case.verdict, case.baseline.failures, case.baseline.attempts) == ("slower", 1, 5)
    assert "flaky" in codes(case)


def test_sides_that_fail_only_at_once_take_turns(monkeypatch):
    def step_s(step):
        if step.is_shared:
            raise SideFault("error", "The port is in use.")
        return STEP_S

    (case,) = Simulation(step_s).run(monkeypatch).cases
    assert (case.marker, case.timing, case.candidate.failures) == ("pass", "turns", 0)
    assert "retried" in codes(case)


def test_a_case_that_fails_only_after_another_gets_fresh_processes(monkeypatch):
    def step_s(step):
        if step.case_in_process > 1:
            raise SideFault("error", "State was left behind.")
        return STEP_S

    result = Simulation(step_s).run(monkeypatch, (1, 2))
    assert [(case.marker, case.failure) for case in result.cases] == [("pass", None)] * 2
    assert any("retried" in codes(case) for case in result.cases)
