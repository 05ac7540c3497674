"""One trial after another, on drawn samples without noise."""

from dataclasses import replace

import pytest

from speedstats.method import timed_cases
from speedstats.method.replay import DrawnTimer, replay
from speedstats.method.trial import run_trial
from speedstats.method.warnings import warnings_for
from speedstats.results.records import Case, Gate, Measurement, PlanSummary
from tests.method.test_cases import CONDITIONS, DEFAULT_GATE

AUTO = replace(CONDITIONS, settings=replace(CONDITIONS.settings, timing="auto"))
FRESH = Measurement(status="ok")
NEW = Case(id="c", gates=(DEFAULT_GATE,), baseline=FRESH, candidate=FRESH)


def drawing(baseline=lambda step: 30, candidate=lambda step: 30, shared_factor=1):
    def draw(taken, steps, count, is_shared):
        firsts = range(taken, taken + steps * count, steps)
        factor = shared_factor if is_shared else 1
        return {
            role: [scale * sum(map(ms, range(n, n + steps))) / steps for n in firsts]
            for role, ms, scale in (("baseline", baseline, 1), ("candidate", candidate, factor))
        }

    return draw


def run(conditions=AUTO, gate=None, **times):
    return replay(lambda: drawing(**times), conditions, start_s=3, budget_s=600, gate=gate)[0]


def lengths(case):
    return [(len(each.shared_samples), len(each.samples)) for each in case.candidate.trials]


def test_one_long_trial_and_three_short_ones_pass_identical_code():
    case = run()
    assert (case.marker, case.timing) == ("pass", "shared")
    assert lengths(case) == [(112, 8), (8, 8), (8, 8), (8, 8)]


def test_turns_alone_take_no_shared_sample():
    assert lengths(run(CONDITIONS)) == [(0, 112), (0, 8), (0, 8), (0, 8)]


def test_the_times_shown_come_from_turns():
    case = run(candidate=lambda step: 33, shared_factor=1.01)
    assert (case.timing, case.candidate.value) == ("shared", pytest.approx(33))
    assert case.relative_speed.estimate == pytest.approx(30 / 33 / 1.01)
    assert case.relative_speed.high >= 30 / 33 - 1e-9


@pytest.mark.parametrize("shared_factor", [0.8, 1.2])
def test_turns_overrule_a_shared_core_that_disagrees(shared_factor):
    case = run(candidate=lambda step: 33, shared_factor=shared_factor)
    assert (case.verdict, case.timing) == ("slower", "turns") and "another ratio" in case.why_turns
    assert case.relative_speed.estimate == pytest.approx(30 / 33)
    assert (8, 112) in lengths(case) or (112, 112) in lengths(case)


@pytest.mark.parametrize("conditions", [AUTO, CONDITIONS], ids=["shared", "turns"])
@pytest.mark.parametrize("slow_ms", [32, 40, 300])
def test_a_slow_start_is_kept_as_warm_up_in_every_trial(conditions, slow_ms):
    case = run(conditions, candidate=lambda step: slow_ms if step < 20 else 30)
    assert case.verdict == "same"
    for trial in case.candidate.trials:
        assert 20 <= trial.warmup_steps == sum(trial.warmup_blocks) <= 24
        assert trial.warmup_samples[:2] == (slow_ms, slow_ms) and {*trial.samples} == {30}


def test_a_slow_start_that_both_sides_have_stays_out_of_the_times():
    def both(step):
        return 90 if step < 12 else 30

    assert run(baseline=both, candidate=both).candidate.value == pytest.approx(30)


def test_a_stall_that_both_sides_have_counts_in_full():
    case = run(
        CONDITIONS,
        baseline=lambda step: 90 if step % 8 == 5 else 30,
        candidate=lambda step: 180 if step % 8 == 5 else 30,
    )
    assert (case.verdict, case.relative_speed.estimate) == ("slower", pytest.approx(300 / 390))


def test_a_late_stall_keeps_the_trials_long():
    case = run(candidate=lambda step: 300 if step % 50 == 49 else 30)
    assert case.verdict == "slower" and all(each.is_long for each in case.candidate.trials)


@pytest.mark.parametrize(("candidate_ms", "samples"), [(2100, 8), (5000, 2)])
def test_slow_steps_get_a_whole_period_unless_the_case_is_far_from_its_limit(candidate_ms, samples):
    case = run(CONDITIONS, baseline=lambda step: 2000, candidate=lambda step: candidate_ms)
    assert lengths(case)[-1] == (0, samples)


def test_a_time_limit_gets_its_long_trial_in_turns():
    case = run(gate=Gate(kind="max_time", limit=31, enforced=True))
    assert (case.marker, lengths(case)[0]) == ("pass", (112, 112))


def test_a_long_trial_goes_by_this_machines_budget_and_not_by_the_whole_plan():
    shard = replace(CONDITIONS, plan=PlanSummary(hash="", size=500, shard=1, shards=500))

    def samples(share_s):
        trials, _ = run_trial(DrawnTimer(drawing(), 3), NEW, shard, share_s)
        return len(trials["candidate"].samples)

    assert [samples(100), samples(5), samples(0)] == [112, 56, 2]


@pytest.mark.parametrize(("share_s", "codes"), [(100, []), (4, ["short_trials"])])
def test_a_pass_says_when_the_budget_cut_its_long_trial(share_s, codes):
    trials, _ = run_trial(DrawnTimer(drawing(), 3), NEW, CONDITIONS, share_s)
    sides = {role: replace(FRESH, trials=(trial,) * 4) for role, trial in trials.items()}
    case = timed_cases.judge(replace(NEW, **sides), CONDITIONS)
    assert (case.marker, [each.code for each in warnings_for(case, CONDITIONS)]) == ("pass", codes)


def test_compiling_takes_no_samples_away():
    timer = DrawnTimer(drawing(candidate=lambda step: 30 if step else 60_000), 3)
    assert len(run_trial(timer, NEW, CONDITIONS, 15)[0]["candidate"].samples) == 112


@pytest.mark.parametrize(
    ("change", "why"),
    [
        ({"wait_share": 0.1}, "the candidate waits in its step"),
        ({"helper_share": 0.9}, "the candidate uses more than one thread or process"),
        ({"wait_share": None}, "this system cannot pin"),
    ],
)
def test_turns_decide_where_a_core_cannot_be_shared(change, why):
    case = run()
    trials = tuple(replace(each, **change) for each in case.candidate.trials)
    case = timed_cases.judge(replace(case, candidate=replace(case.candidate, trials=trials)), AUTO)
    assert case.timing == "turns" and case.why_turns.startswith(why)
    assert run_trial(DrawnTimer(drawing(), 3), case, AUTO)[1].shared == 0
