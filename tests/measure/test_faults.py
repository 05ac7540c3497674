"""Real processes that raise, crash and hang."""

import json
import signal
import subprocess
from pathlib import Path

import psutil
import pytest

from speedstats.measure import faults
from speedstats.results import store
from tests.running import BRIEF, NO_FRAMEWORK, SPEEDSTATS, compare, is_alive, wait_for, write

pytestmark = pytest.mark.usefixtures("in_tmp")


def test_each_fault_of_one_rank_fails_only_its_own_case():
    write("""
        import os, signal, sys, time
        def hang():
            time.sleep(600)
        FAULTS = {
            1: lambda: 1 / 0,
            2: lambda: os.kill(os.getpid(), signal.SIGSEGV),
            3: hang,
            4: lambda: bytearray(2**60),
            5: lambda: os._exit(0),
        }
        def f(case):
            def step():
                if os.environ.get("BAD") == os.environ["RANK"] and case.batch_size in FAULTS:
                    print("x" * 10**6, "last words", case.batch_size, flush=True)
                    FAULTS[case.batch_size]()
            return step
    """)
    sweep = ["--batch-size", "1,2,3,4,5,6", "--world-size", "2", "--timeout", "4s"]
    run = compare("w.py:f", *NO_FRAMEWORK, "--candidate-env", "BAD=1", *sweep, *BRIEF)
    sides = [case["candidate"] for case in run.result["cases"]]
    assert [s["status"] for s in sides] == ["error", "crashed", "timeout", "oom", "crashed", "ok"]
    assert (run.status, run.result["complete"]) == (3, True)
    assert [case["failure"] for case in run.result["cases"]] == ["new"] * 5 + [None]
    for batch, side in enumerate(sides[:5], 1):
        assert side["fault"]["message"].startswith("Rank 1")
        assert f"last words {batch}" in side["fault"]["log"] and len(side["fault"]["log"]) < 20_000
    assert "in hang" in sides[2]["fault"]["log"]


def test_a_file_that_does_not_import_fails_on_both_sides_and_the_rest_goes_on():
    write("import absent_package\ndef f(): ...")
    write("def f(): return lambda: None", "good.py")
    run = compare("w.py:f", "good.py:f", *NO_FRAMEWORK, *BRIEF)
    assert [case["failure"] for case in run.result["cases"]] == ["both", None]
    assert "absent_package" in run.out


def test_a_case_is_not_blamed_for_what_an_earlier_one_left_behind():
    write("""
        built = []
        def f(case):
            built.append(case)
            assert len(built) == 1
            return lambda: None
    """)
    run = compare("w.py:f", *NO_FRAMEWORK, "--batch-size", "1,2", *BRIEF)
    assert run.status == 0
    assert "ran in a fresh one" in run.out


HANGS_IN_ITS_SECOND_TRIAL = """
    import os, subprocess, time
    def f():
        if '"samples"' in (open("result.json").read() if os.path.exists("result.json") else ""):
            child = subprocess.Popen(["sleep", "600"], start_new_session=True)
            open(f"pid-{child.pid}", "w").close()
            time.sleep(600)
        return lambda: None
"""


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_ended_run_leaves_a_valid_result_and_no_process(how):
    write(HANGS_IN_ITS_SECOND_TRIAL)
    command = [
        *SPEEDSTATS,
        "compare",
        "w.py:f",
        *NO_FRAMEWORK,
        "--world-size=2",
        "--out=result.json",
    ]
    harness = psutil.Popen(
        command,
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    wait_for(lambda: len(list(Path().glob("pid-*"))) == 4)
    descendants = harness.children(recursive=True)
    harness.send_signal(how)
    out = harness.communicate()[0]
    wait_for(lambda: not any(map(is_alive, descendants)))
    result = store.load(Path("result.json"))
    assert len(descendants) > 8
    assert (result.complete, len(result.cases[0].candidate.trials)) == (False, 1)
    if how == signal.SIGINT:
        assert harness.returncode == 130 and b"incomplete" in out


@pytest.mark.parametrize(
    ("message", "status"),
    [
        ("OutOfMemoryError: CUDA out of memory. Tried to allocate 2 GiB", "oom"),
        ("RuntimeError: DefaultCPUAllocator: can't allocate memory", "oom"),
        ("ValueError: bad shape\nIf you see CUDA out of memory, lower the batch size", "error"),
    ],
)
def test_out_of_memory_is_told_from_talk_of_it(message, status):
    assert faults.from_exception(message, "", "warning: CUDA out of memory").status == status


def test_output_never_reaches_the_report_or_the_protocol():
    write("""
        import os
        def f():
            os.write(1, b'{"protocol": 1, "value": 0}\\n\\xff')
            return lambda: print("noise")
    """)
    run = compare("w.py:f", *NO_FRAMEWORK, *BRIEF, "--format", "json")
    assert json.loads(run.out)["outcome"] == "pass"
    assert "noise" not in run.err
