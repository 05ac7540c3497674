"""Shared cores, threads, and steps whose work comes later, in real processes."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.running import (
    BRIEF,
    NO_FRAMEWORK,
    SPEEDSTATS,
    compare,
    wait_for,
    write,
    write_on_fake_clock,
)

pytestmark = pytest.mark.usefixtures("in_tmp")

SPIN = """
    import asyncio, os, subprocess, threading, time
    def spin(seconds=float(os.environ.get("MS", 10)) / 1000):
        until = time.thread_time() + seconds
        while time.thread_time() < until:
            pass
"""
SHORT = ["--trials=1", "--steps=8"]


def test_sides_that_only_compute_run_at_once_on_one_core_and_count_their_own_time():
    write(f"""{SPIN}
    def f():
        def step():
            start = time.monotonic()
            spin()
            if len(cores := os.sched_getaffinity(0)) == 1:
                diary.append((os.environ["MS"], cores.pop(), start, time.monotonic()))
                os.write(file, f"{{list(diary[-1])}}\\n".replace("'", "").encode())
        diary, file = [], os.open("diary", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        return step
    """)
    run = compare("w.py:f", *NO_FRAMEWORK, "--baseline-env=MS=20", "--candidate-env=MS=40", *SHORT)
    assert run.case["timing"] == "shared" and "the sides shared a core" in run.out
    assert run.case["relative_speed"]["estimate"] == pytest.approx(0.5, rel=0.1)
    assert len(run.case["candidate"]["trials"][0]["samples"]) == 8
    steps = [json.loads(line) for line in Path("diary").read_text().splitlines()]
    fast, slow = ([step for step in steps if step[0] == ms] for ms in (20, 40))
    assert len({core for _, core, _, _ in steps}) == 1
    assert len(fast) > len(slow) >= 8 and fast[0][2] < slow[0][3] and slow[-2][2] < fast[-1][3]


@pytest.mark.parametrize(
    ("more", "why"),
    [
        ("time.sleep(0.003)", "the candidate waits in its step"),
        ("(t := threading.Thread(target=spin), t.start(), t.join())", "uses more than one thread"),
        (
            "subprocess.run(['sh', '-c', 'seq 200000 >/dev/null'])",
            "more than one thread or process",
        ),
    ],
)
def test_turns_decide_for_other_sides_and_the_report_says_why(more, why):
    write(f"""{SPIN}
    def f():
        return lambda: (spin(), os.environ.get("C") and {more})
    """)
    run = compare("w.py:f", *NO_FRAMEWORK, "--candidate-env=C=1", "--timing=shared", *SHORT)
    assert run.case["timing"] == "turns" and why in run.case["why_turns"]
    assert "A shared core was asked for" in run.out


def test_turns_can_be_asked_for_and_verbose_gives_each_trials_reason():
    write(f"{SPIN}\n    def f(): return spin")
    run = compare("w.py:f", *NO_FRAMEWORK, "--timing=turns", "--verbose", *SHORT)
    assert (run.case["timing"], run.case["why_turns"]) == ("turns", None)
    assert not run.case["candidate"]["trials"][0]["shared_samples"]
    assert "8 in turns. That is because --steps fixes its length." in run.err


@pytest.mark.parametrize(
    ("config", "options", "threads"),
    [("", [], "7"), ("threads = 3", [], "3"), ("threads = 3", ["--threads=5"], "5")],
)
def test_threads(config, options, threads, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "7")
    write(config, "speedstats.toml")
    write("""
        import os
        def f(): return lambda: open("threads", "w").write(os.environ["OMP_NUM_THREADS"])
    """)
    run = compare("w.py:f", *NO_FRAMEWORK, *options, *BRIEF)
    assert Path("threads").read_text() == str(run.result["candidate"]["threads"]) == threads


@pytest.mark.parametrize(
    "step",
    [
        "async def step(): await asyncio.sleep(0); spin()",
        "def step(): yield 1; spin()",
        "async def step(): yield 1; spin()",
        "def step(): return Queued()",
        "def step(): return {'loss': 1, 'state': [Queued()]}",
        "async def step(): return Queued()",
        "def step(): return (Queued() for _ in range(1))",
        "def step(): return zip([1], (spin() for _ in range(1)))",
        "def step(): parts = [Queued(), iter(int, 1)]; parts.append(parts); return parts",
    ],
)
def test_work_that_a_step_only_starts_is_timed_to_its_end(step):
    write(f"""{SPIN}
    class Queued:
        def block_until_ready(self):
            spin()
    {step}
    async def f(): return step
    """)
    run = compare("w.py:f", *NO_FRAMEWORK, *BRIEF)
    assert min(run.case["candidate"]["trials"][0]["samples"]) >= 10


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("return lambda: None", "takes no longer than an empty call"),
        ("return functools.cache(spin)", "later steps do almost none of the first one's work"),
        ("work = (spin() for _ in range(3)); return lambda: work", "almost none"),
    ],
)
def test_timing_nothing_is_said_plainly(body, said):
    write(f"{SPIN}\n    import functools\n    def f():\n        {body}")
    run = compare("w.py:f", *NO_FRAMEWORK, "--trials=1", "--steps=80000", "--baseline-env=MS=50")
    assert said in run.out and "1 case may be timing nothing" in run.out


@pytest.mark.parametrize("step", ["def step(): yield Large()", "async def step(): return Large()"])
def test_later_steps_do_not_pay_for_a_look_through_their_results(step):
    write(f"""{SPIN}
    class Large(list):
        def __iter__(self):
            open("looks", "a").write("x")
            return super().__iter__()
    {step}
    def f(): return step
    """)
    assert compare("w.py:f", *NO_FRAMEWORK, *SHORT).status == 0
    # Each side's first result is searched once for unfinished work, and once for its outputs.
    assert Path("looks").read_text() == "xxxx"


def test_sides_that_collide_when_they_run_at_once_take_turns():
    write(f"""{SPIN}
    def f():
        import socket
        def step():
            with socket.socket(socket.AF_UNIX) as only_one:
                only_one.bind("\\0" + os.getcwd()[-80:])
                spin()
        return step
    """)
    run = compare("w.py:f", *NO_FRAMEWORK, "--trials=2", "--steps=8")
    assert (run.status, run.case["timing"], run.case["candidate"]["failures"]) == (0, "turns", 0)
    assert "It failed while both sides ran at once" in run.out


def test_a_fast_step_that_does_work_gets_no_such_warning():
    write("def f(): return lambda: sum(range(300))")
    assert "nothing" not in compare("w.py:f", *NO_FRAMEWORK, "--trials=1", "--steps=8000").out


def test_compiling_does_not_use_up_the_budget():
    write("""
        import functools, time
        compiled = functools.cache(lambda: time.sleep(1.5))
        def f(): return lambda: (compiled(), time.sleep(0.02))
    """)
    run = compare("w.py:f", *NO_FRAMEWORK, "--budget=6s", "--trials=3", "--steps=2")
    assert (run.result["complete"], len(run.case["candidate"]["trials"])) == (True, 3)


def test_time_spent_suspended_does_not_use_up_the_budget():
    write(
        "import time\ndef f():\n    open('started', 'w').close()\n"
        "    return lambda: time.sleep(0.02)"
    )
    options = ["--budget=6s", "--trials=3", "--steps=2", "--out=result.json"]
    process = subprocess.Popen([*SPEEDSTATS, "compare", "w.py:f", *NO_FRAMEWORK, *options])
    wait_for(Path("started").exists)
    os.kill(process.pid, signal.SIGSTOP)
    time.sleep(7)
    os.kill(process.pid, signal.SIGCONT)
    assert process.wait() == 0


@pytest.mark.parametrize(
    ("noise", "advice"),
    [
        ("t = threading.Thread(target=spin); t.start(); t.join()", "--threads 1 should help"),
        ("pass", "--threads 1 would not help, since each side waits"),
    ],
)
def test_a_run_that_will_not_settle_says_whether_one_thread_would_help(noise, advice):
    write_on_fake_clock(f"""{SPIN}
    open(f"trials/{{os.getpid()}}", "w").close()
    def f():
        lot = len(os.listdir("trials")) // 2 % 2 if os.environ.get("C") else 0.5
        def step():
            {noise}
            time.sleep(0.02 * 3**lot)
        return step
    """)
    os.mkdir("trials")
    sides = ["--baseline", sys.executable, "--candidate-env=C=1", "--threads=2"]
    assert advice in compare("w.py:f", *sides, "--steps=2", "--budget=8s").err
