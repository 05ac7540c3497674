"""The self-test must be able to fail."""

import sys
from dataclasses import replace

import pytest

from speedstats.doctor.self_test import judge, self_test
from speedstats.results.records import Case, Interval, Measurement
from speedstats.run.progress import Progress

SIDE = Measurement(status="ok", value=10)


def timed(speed, verdict, marker):
    found = {"relative_speed": Interval(estimate=speed), "verdict": verdict, "marker": marker}
    return Case(id="a", baseline=SIDE, candidate=SIDE, confirmed=True, **found)


RIGHT = {
    "identical": timed(1, "same", "pass"),
    "slowdown": timed(0.67, "slower", "fail"),
    "asynchronous": timed(1.02, "same", "pass"),
    "memory": Case(id="a", baseline=SIDE, candidate=replace(SIDE, status="oom")),
}


@pytest.mark.parametrize(
    ("check", "case"),
    [
        ("identical", timed(0.85, "slower", "fail")),
        ("slowdown", timed(1, "same", "pass")),
        ("slowdown", timed(0.3, "slower", "fail")),
        ("asynchronous", timed(40, "faster", "pass")),
        ("asynchronous", RIGHT["memory"]),
        ("memory", replace(RIGHT["memory"], candidate=replace(SIDE, status="crashed"))),
    ],
)
def test_a_wrong_answer_is_broken(check, case):
    states = dict(zip(RIGHT, (each.state for each in judge(RIGHT | {check: case})), strict=True))
    assert states == dict.fromkeys(RIGHT, "ok") | {check: "broken"}


def test_a_target_without_pytorch_is_broken_with_the_cause():
    *_, last = self_test("cpu", sys.executable, Progress())
    assert last.state == "broken" and "No module named 'torch'" in last.fact
