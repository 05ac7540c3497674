"""Real processes that crash in some attempts and not in others."""

import os
import re
from pathlib import Path

import pytest

from tests.running import NO_FRAMEWORK, compare, write_on_fake_clock

pytestmark = pytest.mark.usefixtures("in_tmp")


def run_with(*options, baseline="False", candidate="False", candidate_ms=20):
    """Each side crashes in the attempts `n` for which its condition holds, counted from 1."""
    write_on_fake_clock(f"""
        import os, signal, time
        role = os.environ.get("ROLE", "baseline")
        open(f"{{role}}/{{os.getpid()}}", "w").close()
        n = len(os.listdir(role))
        crashes, ms = ({candidate}, {candidate_ms}) if role == "candidate" else ({baseline}, 20)
        def f():
            def step():
                if crashes:
                    os.kill(os.getpid(), signal.SIGSEGV)
                time.sleep(ms / 1000)
            return step
    """)
    os.mkdir("baseline")
    os.mkdir("candidate")
    return compare("w.py:f", *NO_FRAMEWORK, "--candidate-env=ROLE=candidate", "--steps=2", *options)


def test_a_late_crash_of_the_baseline_does_not_hide_a_slowdown():
    run = run_with("--strict", "--trials=5", baseline="n == 5", candidate_ms=26)
    assert (run.status, run.case["verdict"], run.case["failure"]) == (1, "slower", None)
    assert len(run.case["baseline"]["trials"]) == len(run.case["candidate"]["trials"]) == 5
    assert re.search(r"% slower \(.*\) \(flaky\)", run.out)
    assert "of 6 attempts, the baseline failed in 1 and the candidate in 0" in run.out


def test_code_that_is_flaky_on_both_sides_is_judged_on_its_good_trials():
    run = run_with("--check", baseline="n % 5 == 2", candidate="n % 5 == 1")
    assert (run.status, run.case["verdict"], run.case["marker"]) == (0, "same", "pass")
    assert "1 case is flaky" in run.out and "died of SIGSEGV" in run.out


@pytest.mark.parametrize(
    ("baseline", "candidate", "failure"),
    [
        ("False", "True", "new"),
        ("True", "False", "fixed"),
        ("True", "True", "both"),
        ("True", "n == 4", "fixed"),
        ("n == 4", "True", "new"),
        ("False", "n % 2", "new"),
    ],
)
def test_a_side_is_blamed_on_evidence(baseline, candidate, failure):
    run = run_with(baseline=baseline, candidate=candidate)
    assert (run.case["verdict"], run.case["failure"]) == ("failed", failure)
    assert max(run.case[role]["failures"] for role in ("baseline", "candidate")) >= 4


def test_two_early_crashes_do_not_keep_a_settled_case_open():
    run = run_with("--check", candidate="n in (2, 3)")
    assert (run.status, run.case["marker"], run.case["candidate"]["attempts"]) == (0, "pass", 8)


def test_a_hang_is_tried_again_only_after_the_other_cases():
    write_on_fake_clock("""
        import os, select, time
        def f(case):
            if os.environ.get("C"):
                open("order", "a").write(str(case.batch_size))
            if case.batch_size == 1 and os.environ.get("C"):
                return lambda: select.select([], [], [])
            return lambda: time.sleep(0.02)
    """)
    options = ["--candidate-env=C=1", "--batch-size=1,2", "--timeout=3s", "--trials=3", "--steps=2"]
    run = compare("w.py:f", *NO_FRAMEWORK, *options)
    hung, other = run.by("batch_size").values()
    assert (hung["failure"], hung["candidate"]["status"], other["verdict"]) == (
        "new",
        "timeout",
        "unsure",
    )
    assert Path("order").read_text().endswith("2111")
