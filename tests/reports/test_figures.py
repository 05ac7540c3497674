"""After how many steps compiling pays."""

from dataclasses import replace

import pytest

from speedstats.reports.figures import break_even
from speedstats.results.records import Case, Interval, Measurement

EAGER = Measurement(status="ok", value=100, first_step_s=1.1)
COMPILED = Measurement(status="ok", value=80, first_step_s=5, compile_s=21)


@pytest.mark.parametrize(
    ("baseline", "candidate", "speeds", "words"),
    [
        (
            EAGER,
            COMPILED,
            (1.2, 1.26, 2.1),
            "takes 20.0 s from a cold cache, and pays after about 970",
        ),
        (COMPILED, EAGER, (0.5, 0.75, 0.875), "about 800 steps (400 to 1600)."),
        (EAGER, COMPILED, (0.99, 1.01, 1.03), "may never pay"),
        (EAGER, COMPILED, (0.8, 0.9, 0.95), "never pays"),
    ],
)
def test_eager_against_compiled(baseline, candidate, speeds, words):
    speed = Interval(low=speeds[0], estimate=speeds[1], high=speeds[2])
    (text,) = break_even(Case(id="a", baseline=baseline, candidate=candidate, relative_speed=speed))
    assert words in text


def test_compiling_that_costs_nothing_more_has_no_such_sentence():
    speed, slow = Interval(low=1.1, estimate=1.2, high=1.3), replace(EAGER, first_step_s=30)
    assert not [*break_even(Case(id="a", baseline=slow, candidate=COMPILED, relative_speed=speed))]


def test_two_compiled_sides_have_no_such_sentence():
    speed = Interval(low=1.1, estimate=1.2, high=1.3)
    assert not [
        *break_even(Case(id="a", baseline=COMPILED, candidate=COMPILED, relative_speed=speed))
    ]
