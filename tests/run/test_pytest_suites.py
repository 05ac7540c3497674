"""An unedited pytest-benchmark suite as a workload."""

from pathlib import Path

import pytest

from tests.running import BRIEF, FAKE_CLOCK, NO_FRAMEWORK, compare, write

pytestmark = pytest.mark.usefixtures("in_tmp")
SIDES = [*NO_FRAMEWORK, "--candidate-env", "NEW=1"]
OPENING = "import os, time, pytest\nNEW = 'NEW' in os.environ\n"


def suite(source, conftest=""):
    Path("benchmarks").mkdir(exist_ok=True)
    write(source, "benchmarks/test_it.py")
    Path("benchmarks/test_it.py").write_text(OPENING + Path("benchmarks/test_it.py").read_text())
    Path("benchmarks/conftest.py").write_text(FAKE_CLOCK + conftest)


def by_test(run, field="verdict"):
    return {case["id"].partition("::")[2]: case[field] for case in run.result["cases"]}


def test_each_test_is_a_case_with_its_fixtures_parameters_and_skips():
    suite(
        """
        @pytest.mark.parametrize("size", [1, 2])
        def test_clone(benchmark, size, unit):
            seconds = unit * size * (1.2 if NEW and size == 2 else 1)
            result = benchmark(lambda: time.sleep(seconds) or 7)
            assert result == 7 and benchmark.stats.stats.mean > 0

        class TestGroup:
            def test_method(self, benchmark, unit):
                benchmark(time.sleep, unit)

        @pytest.mark.skipif(True, reason="no GPU")
        def test_cuda(benchmark): ...

        def test_skips_late(benchmark):
            pytest.skip("no data")

        def test_plain():
            assert False

        def changing(benchmark):
            benchmark(time.sleep, 0.01)

        globals()["test_new" if NEW else "test_old"] = changing
        """,
        "import pytest\n@pytest.fixture(scope='module')\ndef unit(): return 0.01\n",
    )
    write("[pytest]\naddopts = --benchmark-skip -n 2\ntimeout = 1", "pytest.ini")
    run = compare("pytest:benchmarks/", *SIDES, "--check")
    assert by_test(run) == {
        "test_clone[1]": "same",
        "test_clone[2]": "slower",
        "TestGroup::test_method": "same",
        "test_cuda": "skipped",
        "test_skips_late": "skipped",
        "test_new": "added",
        "test_old": "removed",
    }
    assert run.status == 1 and "no GPU" in run.out and by_test(run, "marker")["test_cuda"] is None
    assert run.result["geometric_mean"]["estimate"] == pytest.approx(1.2 ** (-1 / 3), rel=1e-3)
    assert "Geometric mean of 3 speeds: 6.3% slower (" in run.out
    chosen = compare("pytest:benchmarks -k clone", *SIDES, "--filter", "[[]2]", *BRIEF)
    assert chosen.case["id"] == "benchmarks/test_it.py::test_clone[2]"


def test_pedantic_leaves_its_setup_untimed_and_a_single_call_is_made_once():
    suite("""
        def test_setup(benchmark):
            def setup():
                time.sleep(0.5 if NEW else 0.1)
                return ([1],), {}
            assert benchmark.pedantic(lambda x: time.sleep(0.01) or x.pop(), setup=setup, rounds=3)

        def test_once(benchmark):
            left = [1]
            assert benchmark.pedantic(lambda: time.sleep(2 if NEW else 1) or left.pop()) == 1
    """)
    run = compare("pytest:benchmarks", *SIDES)
    assert by_test(run) == {"test_setup": "same", "test_once": "slower"}
    assert run.result["cases"][0]["candidate"]["value"] == pytest.approx(10, rel=0.01)


def test_work_that_does_not_wait_shares_a_core():
    write("def test_sum(benchmark): benchmark(sum, range(20000))", "test_sum.py")
    case = compare("pytest:test_sum.py", *SIDES, "--trials", "1", "--steps", "200").case
    assert case["candidate"]["trials"][0]["shared_samples"] and case["same_work"] == "checked"


def test_an_assertion_after_the_benchmark_fails_its_case_alone():
    suite("""
        def test_wrong(benchmark):
            assert benchmark(lambda: time.sleep(0.01) or NEW) is False

        def test_right(benchmark):
            benchmark(time.sleep, 0.01)
    """)
    run = compare("pytest:benchmarks", *SIDES, *BRIEF)
    assert by_test(run, "failure") == {"test_wrong": "new", "test_right": None}
    assert run.status == 3 and "assert True is False" in run.out


def test_a_file_that_cannot_be_imported_is_a_failure_and_not_a_removal():
    suite("if NEW: import gone\ndef test_a(benchmark): benchmark(int)")
    write("def test_b(benchmark): benchmark(int)", "benchmarks/test_other.py")
    run = compare("pytest:benchmarks", *SIDES)
    assert (run.case["failure"], run.status) == ("new", 3) and "No module named 'gone'" in run.out


def test_a_gate_names_the_workload_or_a_test_and_a_skipped_file_says_why():
    suite("def test_a(benchmark): benchmark(time.sleep, 0.01)\ntest_b = test_a")
    skipping = (
        "if NEW: pytest.importorskip('gone')\ndef test_c(benchmark): benchmark(time.sleep, 1)"
    )
    write(OPENING + skipping, "benchmarks/test_other.py")
    write(
        """
        [suites.a]
        matrix.workload = "pytest:benchmarks"
        gates = [
            { where.workload = "pytest:benchmarks", max_time = "1ms" },
            { where.test = "*_b", max_time = "1s" },
        ]
        """,
        "speedstats.toml",
    )
    run = compare("--suite", "a", *SIDES)
    assert by_test(run, "marker").items() >= {"test_a": "fail", "test_b": "pass"}.items()
    assert by_test(run)["test_c"] == "skipped" and "could not import 'gone'" in run.out


@pytest.mark.parametrize(
    ("workload", "message"),
    [
        ("pytest:benchmarks -k nothing", "no test that uses the benchmark fixture"),
        ("pytest:benchmrks", "not found: benchmrks"),
        ("pytest:benchmarks -k 'a", "cannot be split"),
        ("benchmarks", "write pytest:benchmarks."),
        ("benchmarks/test_it.py", "write pytest:benchmarks/test_it.py."),
        ("benchmarks/test_it.py::test_a", "write pytest:benchmarks/test_it.py::test_a."),
        ("benchmarks/test_it.py:test_a", "Write pytest:benchmarks/test_it.py::test_a."),
    ],
)
def test_bad_input_gets_its_fix(workload, message):
    suite("def test_a(benchmark): benchmark(int)")
    run = compare(workload, *SIDES)
    assert run.status == 2 and message in run.err
