import pytest

from benchmarks.simulate_causes import DRAWS, counts
from speedstats.causes.changes import with_causes
from speedstats.reports.formats import render
from tests.reports import examples

SCATTER, NORMAL, *_, PLANTED = DRAWS.values()


@pytest.mark.parametrize("draw", [SCATTER, NORMAL])
def test_random_scatter_is_seldom_given_a_cause(draw):
    assert counts(draw, models=5, reports=200)[0] <= 10


def test_noise_seldom_stands_out():
    assert counts(NORMAL, models=5, reports=200)[1] <= 10


def test_a_real_cause_is_found():
    assert counts(PLANTED, models=5, reports=40) == (40, 40)


def test_a_comparisons_cases_are_grouped_too():
    cases = [
        examples.case(id=f"{name} {n}", workload=name, batch=n, verdict=verdict)
        for name, verdict in {"a": "same", "b": "slower", "c": "same"}.items()
        for n in (1, 2, 4, 8)
    ]
    result = examples.result(*cases)
    assert [cause.where for cause in with_causes(result).causes] == [{"workload": "b"}]
    assert "4 slower: all b (4 of 4 such cases)." in render(result, "terminal")
