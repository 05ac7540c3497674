"""The finding that a report opens with, the changes in plain words, and what the header names."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from speedstats.method.case_state import SOURCE_DIFFERS
from speedstats.plan.config import PullRequests
from speedstats.pull_requests.merge_policy import Acceptance, decide, decide_again
from speedstats.pull_requests.message import Section
from speedstats.reports import header, sides
from speedstats.reports.outcome import summarize
from speedstats.reports.terminal import render
from speedstats.results.records import Interval, Measurement, Metric, Notice, Revision, Side
from tests.reports.examples import case, crashed, gate, result, revisions, slower, unjudged, unsure

SAME = case(8, (100, 100), verdict="same")
NOT_SLOWER = unsure(marker="pass", gates=(gate("pass"),), timing="turns", warnings=())
FAST_ENOUGH = replace(NOT_SLOWER, gates=(gate("pass", "min_speed", 0.5),))


def measured(before, after, unit, better, verdict):
    speed = before / after if better == "lower" else after / before
    return slower(
        verdict=verdict,
        marker=None,
        gates=(),
        metric=Metric(name="m", better=better),
        baseline=Measurement(status="ok", value=before, unit=unit),
        candidate=Measurement(status="ok", value=after, unit=unit),
        relative_speed=Interval(estimate=speed, low=speed / 1.01, high=speed * 1.01),
    )


@pytest.mark.parametrize(
    ("cases", "finding"),
    [
        ([slower()], "train is 1.9× slower: 179 ms → 337 ms a step."),
        (
            [slower((100, 105), confirmed=False)],
            "train appears 5.0% slower: 100 ms → 105 ms a step.",
        ),
        (
            [
                slower((100, 110), id="a", workload="a.py:f"),
                slower(id="b", workload="b.py:f"),
                case(),
            ],
            "b.py:f is 1.9× slower: 179 ms → 337 ms a step. 1 more case is slower.",
        ),
        (
            [slower((100, 99), relative_speed=Interval(estimate=0.95, low=0.94, high=0.96))],
            "train is 5.3% slower, at about 99.0 ms a step.",
        ),
        (
            [slower(), crashed()],
            "resnet50 has a new failure: crashed. train is 1.9× slower: 179 ms → 337 ms a step.",
        ),
        (
            [slower(gates=(gate("fail", "min_speed", 0.9),))],
            "train is too slow: its relative speed is 0.531, and 0.9 is required.",
        ),
        (
            [SAME, unsure()],
            "resnet50 (batch 4) has no clear verdict: "
            "it may be anywhere from 5.3% slower to 11% faster.",
        ),
        (
            [unjudged(1, verdict="added", baseline=None)],
            "resnet50 is new, at 140 ms a step, so there is nothing to compare it with.",
        ),
        ([SAME, NOT_SLOWER], "Nothing is more than 3% slower."),
        ([SAME, FAST_ENOUGH], "No case is beyond its limit."),
        (
            [SAME, case()],
            "resnet50 (batch 16) is 15% faster: 162 ms → 140 ms a step. "
            "Nothing is more than 3% slower.",
        ),
        (
            [measured(400, 200, "tokens/s", "higher", "slower")],
            "train is 2.0× slower: 400 tokens/s → 200 tokens/s.",
        ),
        ([measured(10, 12, "GB", "lower", "slower")], "train is 20% larger: 10.0 GB → 12.0 GB."),
        ([measured(10, 5, "GB", "lower", "faster")], "train is 50% smaller: 10.0 GB → 5.00 GB."),
        ([measured(0.8, 0.6, "", "higher", "slower")], "train is 25% lower: 0.800 → 0.600."),
    ],
)
def test_the_finding(cases, finding):
    assert summarize(revisions(*cases)).headline == finding


@pytest.mark.parametrize(
    ("shown", "words"),
    [
        (slower(), "88% slower (83% to 94%)"),
        (slower((100, 400)), "4.0× slower (3.8× to 4.3×)"),
        (case(), "15% faster (14% to 17%)"),
        (SAME, "no change (±1.5%)"),
        (NOT_SLOWER, "not slower (5.3% slower to 11% faster)"),
        (unsure(), "unsure (5.3% slower to 11% faster)"),
        (measured(10, 5, "GB", "lower", "faster"), "50% smaller (50% to 50%)"),
        (measured(10, 12, "GB", "lower", "slower"), "20% larger (19% to 21%)"),
    ],
)
def test_two_builds_of_one_framework_get_a_change_and_no_ratio(shown, words):
    text = render(revisions(shown))
    assert words in text and "relative speed" not in text


def test_two_frameworks_keep_the_relative_speed():
    first, *_ = lines = render(result(slower())).splitlines()
    assert first == (
        "❌  train is 1.9× slower on OneFlow than on PyTorch (relative speed 0.531). "
        "To fail the run on this, add --check."
    )
    assert "0.531 (0.516–0.546)" in "".join(lines)


def test_a_settled_case_has_no_note_about_its_precision():
    busy = Notice(code="busy", message="It was busy.")
    settled, still_open = (render(revisions(each(warnings=(busy,)))) for each in (slower, unsure))
    assert "¹" not in settled and "It was busy.\nMethod:" in settled
    assert "¹ It was busy." in still_open


BUILD = Side(target="torch", framework="torch", version="2.1")


@pytest.mark.parametrize(
    ("first", "second", "title"),
    [
        ({}, {}, "Both sides: PyTorch 2.1"),
        ({}, {"version": "2.2"}, "PyTorch 2.1 (baseline) vs PyTorch 2.2 (candidate)"),
        (
            {},
            {"execution": "compile"},
            "eager (baseline) vs compile (candidate) · both: PyTorch 2.1",
        ),
        (
            {"env": {"B": "2"}},
            {"env": {"A": "1", "B": "2"}},
            "A unset (baseline) vs A=1 (candidate) · both: PyTorch 2.1, B=2",
        ),
        (
            {"target": "a/bin/python"},
            {"target": "b/bin/python"},
            "a/bin/python (baseline) vs b/bin/python (candidate) · both: PyTorch 2.1",
        ),
        (
            {"env": {"KEY": "****"}, "env_digest": "1"},
            {"env": {"KEY": "****"}, "env_digest": "2"},
            "KEY=**** (baseline) vs KEY=**** (candidate) · both: PyTorch 2.1",
        ),
    ],
)
def test_the_header_names_what_differs(first, second, title):
    sides = {"baseline": replace(BUILD, **first), "candidate": replace(BUILD, **second)}
    assert header.title(result(case(), **sides)) == title


@pytest.mark.parametrize(
    ("changes", "text"),
    [
        ({"commit": "c" * 40, "env": {"A": "1"}}, "PyTorch 2.1, commit ccccccccc, A=1"),
        (
            {
                "commit": "c",
                "revision": Revision(commit="a" * 40, changes="1"),
                "execution": "graph",
            },
            "aaaaaaaaa with changes on PyTorch 2.1, graph",
        ),
        ({"framework": None, "commit": "c"}, "torch, commit c"),
    ],
)
def test_a_build_keeps_the_words_that_stored_segments_are_keyed_by(changes, text):
    assert sides.build_text(replace(BUILD, **changes)) == text


def test_stored_runs_of_different_sources_are_not_said_to_have_other_outputs():
    edited = replace(SAME, same_work="differs", same_work_notes=(SOURCE_DIFFERS,))
    assert "outputs" not in render(revisions(edited))


def test_an_accepted_slowdown_gets_no_tick_if_the_outputs_changed():
    changed = slower(same_work="differs", same_work_notes=("The outputs differ by 40%.",))
    failed = revisions(replace(changed, gates=(gate("fail", enforced=True),)), outcome="fail")
    pull, accepted = SimpleNamespace(label=lambda _: None), Acceptance(accepted_by="maintainer")
    first = decide([Section(title="", content=failed)], pull, PullRequests(), accepted)
    again = decide_again(first.acceptable, pull, PullRequests(), accepted)
    for each in (first, again):
        assert (each.message.state, each.message.tone) == ("success", "unsure")
