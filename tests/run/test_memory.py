"""Real processes that hold, and run out of, memory."""

import pytest

from tests.running import BRIEF, NO_FRAMEWORK, compare, write_on_fake_clock

pytestmark = pytest.mark.usefixtures("in_tmp")
MIB = 2**20
HOARDER = """
    import os
    def f(case):
        size = case.batch_size * int(os.environ.get("MIB", 10)) * 2**20
        return lambda: (b"x" * size, time.sleep(0.02))
"""


def test_each_case_has_its_own_peak_and_a_gate_goes_by_it():
    write_on_fake_clock(HOARDER)
    options = ["--candidate-env=MIB=20", "--batch-size=10,1", "--max-memory=100MiB"]
    run = compare("w.py:f", *NO_FRAMEWORK, *options, *BRIEF)
    large, small = run.result["cases"]
    peaks = [
        c[r]["memory"]["host_bytes"][0] / MIB
        for c in (large, small)
        for r in ("baseline", "candidate")
    ]
    assert [round(peak - peaks[2] + 10, -1) for peak in peaks] == [100, 200, 10, 20]
    assert [case["gates"][1]["marker"] for case in (large, small)] == ["fail", "pass"]
    assert run.status == 1 and "over the 100 MiB limit" in run.out


def test_the_limit_ends_a_side_and_says_whose_fault_it_is():
    write_on_fake_clock(HOARDER)
    options = ["--candidate-env=MIB=100", "--batch-size=1,4,40", "--memory-limit=200MiB"]
    run = compare("w.py:f", *NO_FRAMEWORK, *options, *BRIEF)
    assert [case["failure"] for case in run.result["cases"]] == [None, "new", "both"]
    assert [case["candidate"]["status"] for case in run.result["cases"]] == ["ok", "oom", "oom"]
    assert "fails on the baseline too" in run.out and "tried again alone" in run.out


def test_the_limit_counts_a_sides_children():
    write_on_fake_clock("""
        import subprocess, sys
        HOLD = "import time; held = b'x' * 300 * 2**20; time.sleep(600)"
        def f(): return lambda: subprocess.run([sys.executable, "-c", HOLD])
    """)
    run = compare("w.py:f", *NO_FRAMEWORK, "--memory-limit=200MiB", "--timeout=1m")
    assert run.case["candidate"]["fault"]["signature"] == "went over --memory-limit"


def test_sides_that_fit_only_one_at_a_time_take_turns():
    # The lock stands for a device's memory, of which each side needs more than half.
    write_on_fake_clock("""
        import fcntl, os
        held = open("device", "w")
        def f(case):
            try:
                fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except OSError:
                raise MemoryError from None
            return lambda: time.sleep(0.1 if os.environ.get("C") else 0.02)
    """)
    run = compare("w.py:f", *NO_FRAMEWORK, "--candidate-env=C=1", "--batch-size=1")
    assert (run.status, run.case["verdict"]) == (0, "slower")
    assert run.case["relative_speed"]["estimate"] == pytest.approx(0.2, rel=0.01)
    assert "whole processes took turns" in run.out


def test_the_largest_batch_of_each_side():
    write_on_fake_clock(HOARDER)
    sides = ["--baseline-env=MIB=50", "--candidate-env=MIB=100"]
    run = compare("w.py:f", *NO_FRAMEWORK, *sides, "--find-batch-size", "--memory-limit=395MiB")
    assert [run.case[role]["value"] for role in ("baseline", "candidate")] == [7, 3]
    assert run.status == 0 and "fits a smaller batch" in run.out
    assert "--memory-limit" in compare("w.py:f", *NO_FRAMEWORK, "--find-batch-size").err
