"""The whole command, on callables that need no framework."""

import itertools
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from speedstats.method.cases import judge_case
from speedstats.method.conditions import Conditions
from speedstats.results import store
from speedstats.targets.pythons import find_python
from tests.running import (
    BRIEF,
    NO_FRAMEWORK,
    SPEEDSTATS,
    compare,
    speedstats,
    wait_for,
    write,
    write_on_fake_clock,
)

pytestmark = pytest.mark.usefixtures("in_tmp")

SLEEPER = """
    import os, time
    def f():
        seconds = float(os.environ.get("MS", 15)) / 1000
        return lambda: time.sleep(seconds)
"""
DIARY = """
    import os, time
    def f(case):
        def step():
            start = time.monotonic()
            time.sleep(0.015)
            with open("diary", "a") as file:
                print(os.environ.get("SIDE", "b"), os.getpid(), start, time.monotonic(), file=file)
        return step
"""


@pytest.mark.parametrize(
    ("gates", "status", "marker"),
    [([], 0, "fail"), (["--check"], 1, "fail"), (["--min-speed", "0.05"], 0, "pass")],
)
def test_a_slowdown_its_gates_and_the_exit_status(gates, status, marker):
    write_on_fake_clock(SLEEPER)
    run = compare("w.py:f", *NO_FRAMEWORK, "--candidate-env", "MS=60", *gates)
    assert (run.status, run.case["verdict"], run.case["marker"]) == (status, "slower", marker)
    assert "same work: unchecked" in run.out and "steady allocator" in run.out
    assert ("An advisory gate failed" in run.out) == (not gates)


def test_judging_can_be_repeated_from_the_file():
    write_on_fake_clock(SLEEPER)
    compare("w.py:f", *NO_FRAMEWORK, "--trials", "5", "--steps", "3", "--max-time", "1ms")
    result = store.load(Path("result.json"))
    assert judge_case(result.cases[0], Conditions.of(result)) == result.cases[0]
    assert [len(trial.samples) for trial in result.cases[0].baseline.trials] == [3] * 5


def test_sides_alternate_in_balance_never_overlap_and_start_afresh():
    write(DIARY)
    sides = ["--candidate-env", "SIDE=c", "--batch-size", "1,2", "--trials", "3", "--steps", "8"]
    compare("w.py:f", *NO_FRAMEWORK, *sides)
    steps = [line.split() for line in Path("diary").read_text().splitlines()]
    assert len({pid for _, pid, _, _ in steps}) == 2 * 3
    assert all(float(a[3]) <= float(b[2]) for a, b in itertools.pairwise(steps))
    rounds = [a[0] + b[0] for a, b in zip(steps[::2], steps[1::2], strict=True)]
    assert set(rounds) == {"bc", "cb"}
    assert rounds[-8:].count("bc") == 4


def test_the_idle_sides_threads_do_not_run():
    write("""
        import os, threading, time
        def f():
            def spin():
                while True:
                    os.utime("spun")
            if os.environ.get("SPIN"):
                open("spun", "w").close()
                threading.Thread(target=spin, daemon=True).start()
                return lambda: time.sleep(0.02)
            def step():
                time.sleep(0.1)
                before = os.stat("spun").st_mtime_ns
                time.sleep(0.03)
                assert os.stat("spun").st_mtime_ns == before
            return step
    """)
    run = compare("w.py:f", *NO_FRAMEWORK, "--candidate-env", "SPIN=1", *BRIEF)
    assert (run.status, run.case["baseline"]["status"]) == (0, "ok")


def test_the_slowest_rank_sets_the_time():
    write("import os, time\ndef f(): return lambda: time.sleep(0.05 * int(os.environ['RANK']))")
    run = compare("w.py:f", *NO_FRAMEWORK, "--world-size", "2", *BRIEF)
    assert min(run.case["candidate"]["trials"][0]["samples"]) >= 50


def test_fast_steps_are_timed_in_blocks():
    write("def f(): return lambda: None")
    trial = compare("w.py:f", *NO_FRAMEWORK, "--trials", "1").case["candidate"]["trials"][0]
    assert trial["steps_per_sample"] > 100


def test_a_slow_start_is_warm_up_and_is_reported_apart():
    write_on_fake_clock("""
        import itertools, time
        def f():
            times = itertools.chain([0.5], [0.1] * 12, itertools.repeat(0.02))
            return lambda: time.sleep(next(times))
    """)
    # With this seed, so little of the slow start is left among the samples that no fall shows.
    options = ["--trials", "1", "--steps", "24", "--seed", "0"]
    side = compare("w.py:f", *NO_FRAMEWORK, *options).case["candidate"]
    assert side["first_step_s"] >= 0.5
    assert side["trials"][0]["warmup_steps"] >= 13


@pytest.mark.parametrize("seed", range(4))
def test_one_sides_slow_start_is_not_a_slowdown(seed):
    write_on_fake_clock("""
        import itertools, os, time
        def f():
            start = [0.04] * 14 if os.environ.get("C") else []
            times = itertools.chain(start, itertools.repeat(0.03))
            return lambda: time.sleep(next(times))
    """)
    run = compare("w.py:f", *NO_FRAMEWORK, "--candidate-env=C=1", f"--seed={seed}")
    assert run.case["verdict"] == "same"
    assert min(trial["warmup_steps"] for trial in run.case["candidate"]["trials"]) >= 14


@pytest.mark.parametrize(
    ("times", "wrong"),
    [
        ("itertools.chain([0.032] * 14, itertools.repeat(0.03))", "slower"),
        ("itertools.cycle([0.024] * 7 + [0.12] + [0.024] * 8)", "slower"),
        ("itertools.cycle([0.03] * 12 + [0.06] * 28 + [0.03] * 120)", "same"),
    ],
    ids=["a faint slow start", "an early heavy step that evens out", "a slow spell"],
)
def test_uneven_steps_give_no_wrong_verdict(times, wrong):
    write_on_fake_clock(f"""
        import itertools, os
        def f():
            times = {times} if os.environ.get("C") else itertools.repeat(0.03)
            return lambda: time.sleep(next(times))
    """)
    run = compare("w.py:f", *NO_FRAMEWORK, "--candidate-env=C=1", "--seed=1", "--trials=8")
    assert run.case["verdict"] != wrong


def test_faster_steps_with_a_late_stall_do_not_pass():
    write_on_fake_clock("""
        import itertools, os, time
        def f():
            times = itertools.cycle([0.015] * 39 + [0.8] if os.environ.get("C") else [0.02])
            return lambda: time.sleep(next(times))
    """)
    run = compare("w.py:f", *NO_FRAMEWORK, "--candidate-env=C=1", "--trials=6")
    assert run.case["marker"] != "pass" and "The candidate stalls" in run.out


def test_random_work_differs_between_trials_and_not_between_sides():
    write("""
        import os, random
        def f():
            def step():
                open(f"draw-{os.getpid()}", "a").write(f"{random.random()} ")
            return step
    """)
    compare("w.py:f", *NO_FRAMEWORK, "--trials=2", "--steps=2")
    firsts = sorted(path.read_text().split()[0] for path in Path().glob("draw-*"))
    assert firsts[0] == firsts[1] != firsts[2] == firsts[3]


@pytest.mark.parametrize(("allocator", "setting"), [("steady", "0"), ("system", "None")])
def test_the_allocator(allocator, setting):
    write("import os\ndef f(): raise ValueError(os.environ.get('MALLOC_MMAP_MAX_'))")
    run = compare("w.py:f", *NO_FRAMEWORK, "--allocator", allocator)
    assert run.case["candidate"]["fault"]["message"] == f"ValueError: {setting}"
    assert f"{allocator} allocator" in run.out


def test_a_settled_case_leaves_the_budget_to_an_open_one():
    write_on_fake_clock("""
        import os, random, time
        def clear():
            return lambda: time.sleep(0.1 if os.environ.get("C") else 0.015)
        def wild():
            lot = len(os.listdir("trials")) // 2 % 2 if os.environ.get("C") else 0.5
            return lambda: time.sleep(0.015 * 1.3**lot)
        open(f"trials/{os.getpid()}", "w").close()
    """)
    os.mkdir("trials")
    run = compare("w.py:clear", "w.py:wild", *NO_FRAMEWORK, "--candidate-env=C=1", "--budget=20s")
    clear, wild = run.result["cases"]
    assert (run.status, clear["verdict"], wild["verdict"]) == (0, "slower", "unsure")
    assert len(wild["candidate"]["trials"]) > len(clear["candidate"]["trials"])
    assert wild["settle_s"] > 0 and "--budget" in run.out


def test_a_budget_that_leaves_a_case_untimed_is_an_error():
    write_on_fake_clock(SLEEPER)
    run = compare("w.py:f", *NO_FRAMEWORK, "--budget", "1ms")
    assert (run.status, run.result["complete"]) == (3, False)
    assert "Raise --budget" in run.out


def test_two_runs_take_turns():
    write("""
        import os, time
        def f():
            open("started", "w").close()
            while not os.path.exists("go"):
                time.sleep(0.02)
            return lambda: None
    """)
    command = [*SPEEDSTATS, "compare", "w.py:f", *NO_FRAMEWORK, *BRIEF]
    first = subprocess.Popen(command)
    wait_for(Path("started").exists)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as second:
        said = second.stderr.readline()
        Path("go").touch()
        assert (first.wait(), second.wait()) == (0, 0)
    assert said.startswith("Waiting for another speedstats run")


def test_more_ranks_than_cores():
    write_on_fake_clock(SLEEPER)
    one_core = ["taskset", "-c", str(min(os.sched_getaffinity(0))), *SPEEDSTATS]
    run = speedstats("compare", "w.py:f", *NO_FRAMEWORK, "--world-size=2", *BRIEF, program=one_core)
    assert "more ranks (2) than cores (1)" in run.out


def test_run_measures_one_side():
    write_on_fake_clock(SLEEPER)
    run = speedstats("run", "w.py:f", "--target", sys.executable, "--max-time", "1ms", "--trials=1")
    assert (run.status, run.result["kind"], run.case["marker"]) == (1, "run", "fail")
    assert (run.case["baseline"], run.case["verdict"]) == (None, None)


def test_the_harness_is_not_on_a_targets_path_and_python_37_will_do():
    if not (old := find_python("3.7")):
        pytest.skip("no Python 3.7 here")
    write("""
        import importlib.util
        assert not any(map(importlib.util.find_spec, ["speedstats", "click", "session"]))
        def f(): return lambda: None
    """)
    run = compare("w:f", "--baseline", str(old), *BRIEF)
    assert run.status == 0, run.out
    assert run.result["candidate"]["python_version"].startswith("3.7.")


def test_calibrate_finds_a_slowdown_that_real_runs_then_catch():
    write_on_fake_clock(SLEEPER)
    arguments = ["w.py:f", "--target", sys.executable, "--tolerance=30%", "--budget=40s"]
    command = [*SPEEDSTATS, "calibrate", *arguments, "--format", "json"]
    found = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    assert found["smallest_slowdown"] > 0.3 and found["false_alarm_rate"] <= 0.01
    assert {run["verdict"] for run in found["real_runs"] if run["slowdown"]} == {"slower"}
    assert found["bias"]["low"] <= 1 <= found["bias"]["high"]


def test_calibrate_sees_a_machine_that_favours_one_side():
    write_on_fake_clock("""
        import os
        def f():
            # Each side has a folder of its own for compilers' caches, and the second is named b.
            is_second = any("/b/" in value for value in os.environ.values())
            return lambda: time.sleep(0.0204 if is_second else 0.02)
    """)
    command = [*SPEEDSTATS, "calibrate", "w.py:f", "--target", sys.executable, "--budget=30s"]
    out = subprocess.check_output(command, text=True)
    assert "This machine favours the baseline" in out and "0.980" in out
