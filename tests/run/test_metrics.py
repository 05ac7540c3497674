"""A workload's own metrics, its outputs, and its start-up."""

import pytest

from speedstats.reports.formats import FORMATS
from tests.running import BRIEF, NO_FRAMEWORK, compare, speedstats, write, write_on_fake_clock

pytestmark = pytest.mark.usefixtures("in_tmp")
SIDES = [*NO_FRAMEWORK, "--candidate-env", "NEW=1"]
STREAM = """
    import os
    def f():
        def step():
            time.sleep(0.2 if "NEW" in os.environ else 0.1)
            for n in range(21):
                yield n
                time.sleep(0.05 if n in (3, 4) else 0.01)
        return step
"""


def values(run, role="candidate"):
    return {case["metric"]["name"]: case[role]["value"] for case in run.result["cases"]}


def verdicts(run):
    return {case["metric"]["name"]: case["verdict"] for case in run.result["cases"]}


def test_a_count_gives_a_throughput_in_place_of_the_time():
    write_on_fake_clock("""
        import os
        def f(metrics):
            metrics.count(tokens=200 if "NEW" in os.environ else 100)
            return lambda: time.sleep(0.15 if "NEW" in os.environ else 0.1)
    """)
    run = compare("w.py:f", *SIDES, "--check")
    assert (verdicts(run), run.status) == ({"tokens/s": "faster"}, 0)
    side = run.case["candidate"]
    assert (
        side["low"] <= side["value"] == pytest.approx(1333.3, rel=1e-3)
        and side["unit"] == "tokens/s"
    )
    assert "time 100.0 ms to 150.0 ms" in run.out
    for name in {*FORMATS} - {"signal"}:  # That one lists only regressions.
        assert "tokens/s" in speedstats("run", "w.py:f", "--format", name, *BRIEF).out, name
    assert verdicts(compare("w.py:f", *SIDES, "--metric", "time")) == {"time": "slower"}
    assert compare("w.py:f", *SIDES, "--max-time", "120ms").status == 1


def test_the_time_is_still_judged_if_only_one_side_counts():
    write_on_fake_clock("""
        import os
        def f(metrics):
            if "NEW" in os.environ:
                metrics.count(images=8)
            return lambda: time.sleep(0.2 if "NEW" in os.environ else 0.1)
    """)
    assert verdicts(compare("w.py:f", *SIDES)) == {"time": "slower", "images/s": "added"}


def test_a_count_in_the_step_gives_the_whole_count_over_the_whole_time():
    write_on_fake_clock("""
        import itertools
        def f(metrics):
            seconds = itertools.cycle([0.1, 0.19])
            return lambda: (time.sleep(next(seconds)), metrics.count(tokens=29))
    """)
    run = speedstats("run", "w.py:f", "--trials", "1", "--steps", "16")
    assert values(run) == {"tokens/s": pytest.approx(200, rel=1e-3)}


def test_named_values_have_their_unit_and_direction():
    write_on_fake_clock("""
        import itertools, os
        def f(metrics):
            def step():
                time.sleep(0.1)
                factor = 2 if "NEW" in os.environ else 1
                metrics.record("cache", 50 * factor, unit="MB")
                metrics.record("accepted", 0.4 * factor, better="higher")
                metrics.record("queue", 0.003, unit="s")
                metrics.record("odd", factor)
                metrics.record("none", 0, better="lower")
                metrics.record("rate", next(rates) if factor == 2 else 100, unit="tok/s")
            rates = itertools.cycle([10, 190])
            metrics.record("load", 20 if "NEW" in os.environ else 10, unit="ms")
            return step
    """)
    run = compare("w.py:f", *SIDES)
    assert verdicts(run) == {
        "time": "same",
        "cache": "slower",
        "accepted": "faster",
        "queue": "same",
        "none": "same",
        "rate": "slower",
        "load": "slower",
    }
    assert "100.0 MB" in run.out and "3.000 ms" in run.out and "--better odd=higher" in run.out
    assert run.result["geometric_mean"]["estimate"] == pytest.approx((0.19 / 2) ** 0.25, rel=1e-3)


def test_a_named_metric_that_the_candidate_drops_is_a_failure():
    write("import os\ndef f(): return lambda: [] if 'NEW' in os.environ else iter([1, 2])")
    run = compare("w.py:f", *SIDES, "--metric", "time_to_first_item")
    assert (run.case["failure"], run.status) == ("new", 3)


def test_a_step_that_yields_keeps_its_one_case_and_shows_its_streams_times():
    write_on_fake_clock(STREAM)
    figures = compare("w.py:f", *SIDES, *BRIEF).case["baseline"]["figures"]
    assert {each["name"]: round(each["value"]) for each in figures} == {
        **dict.fromkeys([f"time_to_first_item{end}" for end in ("", "_p50", "_p95")], 100),
        "time_between_items": 14,
        "time_between_items_p50": 10,
        "time_between_items_p95": 50,
    }


def test_a_streams_metric_is_judged_once_it_is_named():
    write_on_fake_clock(STREAM)
    run = compare("w.py:f", *SIDES, "--metric=time_to_first_item", "--metric=*between*p95")
    assert verdicts(run) == {"time_to_first_item": "slower", "time_between_items_p95": "same"}
    write(
        '[suites.a]\nmatrix.workload = "w.py:f"\n'
        'gates = [{ where.metric = "time_to_first_item_p95", max_time = "150ms" }]',
        "speedstats.toml",
    )
    run = speedstats("run", "--suite", "a", "--target", NO_FRAMEWORK[1], "--env", "NEW=1")
    assert [case["marker"] for case in run.result["cases"]] == [None, "fail"] and run.status == 1


def test_a_parameter_named_metrics_that_has_a_default_is_left_alone():
    write("def f(metrics=('loss',)):\n    assert metrics == ('loss',)\n    return int")
    assert compare("w.py:f", *SIDES, *BRIEF).status == 0


@pytest.mark.parametrize(
    ("returned", "state", "note"),
    [
        ("{'loss': 1.0 + 1e-6 * NEW, 'ids': numpy.arange(10**5)}", "checked", ""),
        ("[5, 6, 7 + NEW]", "differs", "Of 3 whole numbers in the result, 1 differ."),
        ("(n * NEW for n in (0, 1))", "differs", "Of 2 whole numbers"),
        ("{'x': numpy.ones(9) * (1 + NEW)}", "differs", "the result['x'] differ by 50.0%"),
        ("numpy.ones(9 + NEW)", "differs", "is [9] in the baseline"),
        ("numpy.nan if NEW else 1.0", "differs", "Only one side has NaN"),
        ("None if NEW else 1", "differs", "and the candidate 0."),
        ("{'a': 1} if NEW else {'a': 1, 'b': 2}", "differs", "baseline returns the result['b']"),
        ("{'a': 1, 'b': 2} if NEW else {'a': 1}", "checked", ""),
        ("[-1e9, 1.0 + NEW]", "differs", "differ by 50.0%"),
        ("UNSEEDED", "unchecked", "from one process to the next"),
        ("numpy.array(['text'])", "unchecked", "no tensor, array or number"),
    ],
)
def test_a_callables_outputs_are_compared_and_never_make_an_error(returned, state, note):
    write(f"""
        import os, numpy
        NEW, UNSEEDED = int("NEW" in os.environ), numpy.random.default_rng().random(9)
        def f():
            return lambda: {returned}
    """)
    run = compare("w.py:f", *SIDES, "--trials", "2", "--steps", "2", "--same-work", "require")
    assert (run.case["same_work"], run.status) == (state, 0) and run.case["relative_speed"]
    assert note in " ".join(run.case["same_work_notes"])


def test_start_up_is_judged_cold_and_cached():
    write_on_fake_clock("""
        import os, pathlib
        def f():
            cache = pathlib.Path(os.environ["TORCHINDUCTOR_CACHE_DIR"])
            def step():
                time.sleep(0.1)
                if not cache.exists():
                    cache.mkdir(parents=True)
                    time.sleep(40 if "NEW" in os.environ else 10)
            return step
    """)
    run = compare("w.py:f", *SIDES, "--startup", "--trials", "4", "--max-time", "1s")
    assert values(run)["first_step_cold"] == pytest.approx(40100, rel=1e-3)
    assert values(run)["import_time"] > 0 and "compile_cold 10.00 s to 40.00 s" in run.out
    assert (
        verdicts(run).items() >= {"first_step_cold": "slower", "first_step_cached": "same"}.items()
    )
    assert run.status == 0
