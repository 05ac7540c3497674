"""The wording that the formats share, as the terminal shows it."""

from dataclasses import replace

import pytest

from speedstats.reports.terminal import Screen, render
from speedstats.results.records import Interval, Measurement, Settings, Side
from tests.reports.examples import case, crashed, eventful, gate, result, timed, unjudged, unsure

SLOWER = case(verdict="slower", marker="fail", gates=(gate("fail"),))
MISSING = Measurement(status="missing")


@pytest.mark.parametrize(
    ("shown", "headline"),
    [
        (result(case()), "Passed: every gate was met."),
        (result(SLOWER), "An advisory gate failed in 1 case; no enforced gate failed."),
        (result(case(), unsure()), "No gate failed, but 1 case is unsure."),
        (
            result(case(), replace(crashed(), failure="known")),
            "No gate failed, but 1 case gave no result.",
        ),
        (
            result(case(same_work="differs", same_work_policy="warn")),
            "No gate failed, but the sides did different work in 1 case.",
        ),
        (
            result(unsure(gates=(gate("unsure", enforced=True),)), outcome="fail"),
            "Failed: a gate is unsure in 1 case, which --strict does not allow.",
        ),
        (result(case(), outcome="error", complete=False), "Error: the run is incomplete."),
        (result(outcome="error"), "Error: no case gave a usable result."),
    ],
)
def test_the_last_line_is_the_outcome(shown, headline):
    text = render(shown)
    assert text.splitlines()[-1] == headline
    assert ("passed" in text.lower()) == headline.startswith("Passed")


@pytest.mark.parametrize(
    ("shown", "words"),
    [
        (
            case(gates=(gate("unsure", "max_time", 0.5),)),
            "faster, but perhaps over the 500 µs limit",
        ),
        (
            case(gates=(gate("fail", "min_speed", 1.2),)),
            "faster, but below the required speed of 1.2",
        ),
        (unsure(marker="pass", gates=(gate("pass"),)), "unsure, but no more than 3% slower"),
        (unsure(settle_s=None), "More time would probably not settle it."),
        (case(confirmed=False, relative_speed=Interval(estimate=1.2)), "1.200 (no interval)"),
        (case(same_work="unchecked"), "same work: unchecked"),
        (
            case(same_work="unchecked", same_work_notes=("it is a plain callable",)),
            "Same work unchecked: it is a plain callable.",
        ),
        (case(times_ms=(0.000052, 0.000041)), "52.00 ns  41.00 ns"),
        (case(times_ms=(1.2, 0.9)), "1200 µs  900.0 µs"),
        (case(times_ms=(312_500, 99_999.9)), "312.5 s  100.0 s"),
        (
            case(candidate=replace(timed(140), compile_s=31.2)),
            "Compile time, not counted above: OneFlow 31.2 s",
        ),
    ],
)
def test_a_case_in_words(shown, words):
    assert " ".join(words.split()) in " ".join(render(result(shown)).split())


def test_open_cases_share_one_budget_and_one_warning():
    text = render(result(unsure(4, settle_s=100), unsure(2, settle_s=140)))
    assert text.count("About 4m more would probably settle these 2 cases: --budget 9m") == 1
    assert text.count("moved 9%") == 1


def test_fixed_trials_are_not_told_to_raise_the_budget():
    text = render(result(unsure(), settings=Settings(trials=3)))
    assert "raise --trials above 3" in text
    assert "--budget" not in text


def test_cases_that_an_incomplete_run_has_not_reached():
    waiting = unjudged(8, verdict="unsure", baseline=MISSING, candidate=MISSING)
    text = render(result(case(), waiting, outcome="error", complete=False))
    assert "Of 2 cases: 1 faster, 1 not measured yet." in text


def test_a_run_has_one_side_and_no_ratio():
    only = unjudged(1, verdict=None, baseline=None, params={"device": "cpu", "world_size": 1})
    side = Side(target="python", python_version="3.12.1")
    lines = render(result(only, kind="run", baseline=None, candidate=side)).splitlines()
    assert lines[0] == "✔️  resnet50: 140 ms a step."
    assert lines[2:5] == ["Python 3.12.1", "  Python: python", "resnet50 · Xeon(R)"]
    assert [line.split() for line in lines[6:8]] == [["Python"], ["140.3", "ms"]]


def test_new_axes_are_shared_or_become_columns():
    cases = [case(params={"layout": "nhwc", "num_workers": count}) for count in (1, 4)]
    lines = render(result(*cases)).splitlines()
    assert lines[5].startswith("resnet50, layout=nhwc ·")
    assert lines[7].split()[:3] == ["num", "workers", "PyTorch"]


def test_prose_wraps_to_the_screen():
    lines = render(eventful(), Screen(width=40)).splitlines()
    assert max(len(line) for line in lines if " ms " not in line and "verdict" not in line) <= 40


def test_an_ascii_screen_gets_stand_ins():
    text = render(eventful(), Screen(encoding="ascii"))
    assert "??      4  60.20 ms  58.60 ms  1.027 (0.950-1.110)  unsure [1] [2]" in text
    assert text.isascii()
