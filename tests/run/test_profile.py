"""Naming the line that slowed down, with the real sampler."""

import itertools
import sys
from types import SimpleNamespace

import pytest

from speedstats.run import slowdown_profile
from speedstats.run.progress import Progress
from speedstats.run.slowdown_profile import Profiler
from tests.reports.examples import slower
from tests.repositories import commit
from tests.running import NO_FRAMEWORK, compare, speedstats, write

MODEL = """import time
class Net:
    def head(self):
        time.sleep(0.004)
    def forward(self):
        self.head()%s
        time.sleep(0.002)
"""
CHECK = "\n        check()"
HELPER = "def check():\n    time.sleep(0.03)\n"
PROJECT = """
[project]
name = "net"
version = "1"
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"
"""
FILES = {
    "bench.py": "import net\ndef f(): return net.Net().forward",
    "script.py": "import net\nfor _ in range(25):\n    net.Net().forward()",
    "test_speed.py": "import net\ndef test_net(benchmark): benchmark(net.Net().forward)",
}
SIDES = ("--baseline=git:HEAD", "--candidate=.")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("workload", "file", "more"),
    [
        ("bench.py:f", "net.py", {}),
        ("bench.py:f", "src/net/__init__.py", {"pyproject.toml": PROJECT}),
        ("cmd:python script.py", "net.py", {}),
        ("cmd:sleep 0.2 && python script.py", "net.py", {}),
        ("pytest:test_speed.py", "net.py", {}),
    ],
    ids=["file", "installed", "command", "late command", "pytest"],
)
def test_the_new_line_is_named_with_what_it_calls(own_cache, workload, file, more):
    commit(FILES | more | {file: MODEL % ""})
    write(MODEL % CHECK + HELPER, file)
    run = compare(workload, *SIDES, "--trials=1", "--profile", "--budget=20s")
    first = run.case["breakdown"]["functions"][0]
    place = {"function": "Net.forward", "file": file, "line": 7, "is_in_repository": True}
    assert (first["location"], first["is_edited"]) == (place, True), run.out
    assert f"Where: Net.forward ({file}:7) adds " in run.out
    assert f", mostly in check ({file}:10)." in run.out


NOISY = """
import dataclasses, runpy
from speedstats.measure import sampler
real = sampler.sample_steps
sampler.sample_steps = lambda *given: dataclasses.replace(real(*given), step_s=1)
runpy.run_module("speedstats", run_name="__main__")
"""


@pytest.mark.slow
@pytest.mark.parametrize(("every", "named"), [(1, ["step"]), (4, [])])
def test_noise_while_sampling_hides_no_slowdown_of_most_steps(in_tmp, every, named):
    """The sampled steps seem equally fast, as they would if they had missed a rare slowdown."""
    write(f"""
        import itertools, os, time
        def f():
            count, is_new = itertools.count(), "NEW" in os.environ
            def step():
                time.sleep(0.12 if is_new and next(count) % {every} == 0 else 0.025)
            return step
    """)
    options = ("--candidate-env=NEW=1", "--trials=4", "--steps=12", "--timing=turns", "--profile")
    program = [sys.executable, "-c", NOISY]
    run = speedstats("compare", "w.py:f", *NO_FRAMEWORK, *options, program=program)
    found = [each["location"]["function"] for each in run.case["breakdown"]["functions"]]
    assert found == [f"f.{name}" for name in named], run.out


BUILT = """import time
def layer(seconds):
    time.sleep(seconds)
class Net:
    def forward(self):
        layer(self.width)
    width = 0.004
%s"""
INIT = "    def __init__(self):\n        self.name = 'net'\n"
WIDE, NARROW = "        self.width = 0.03\n", "        self.width = 0.004\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("before", "after", "line"),
    [
        (INIT + NARROW, INIT + "        # It is wider.\n" + WIDE, 11),
        ("", INIT + WIDE, 8),
        ("    width = 0.03\n" + INIT + NARROW, "    width = 0.03\n" + INIT, 10),
    ],
    ids=["changed", "added", "cut short"],
)
def test_a_setting_in_a_constructor_is_named_with_the_method_that_pays(
    own_cache, before, after, line
):
    commit(FILES | {"net.py": BUILT % before})
    write(BUILT % after, "net.py")
    run = compare("bench.py:f", *SIDES, "--trials=1", "--profile", "--budget=20s")
    assert "Where: Net.forward (net.py:6) adds " in run.out
    assert f"mostly in layer (net.py:3). Net.__init__ (net.py:{line}) was edited." in run.out
    assert run.case["breakdown"]["functions"][0]["baseline_ms"] > 3


def test_only_the_worst_three_are_profiled_within_a_tenth_of_the_run(monkeypatch):
    now_s, given = [100.0], {}

    def profiled(self, entry, found, step_ms, seconds):
        given[entry.family] = seconds
        now_s[0] += seconds
        return found, []

    monkeypatch.setattr(slowdown_profile.clock, "now", lambda: now_s[0])
    monkeypatch.setattr(slowdown_profile.breakdown, "phases", lambda *_: None)
    monkeypatch.setattr(slowdown_profile, "needs_trial", lambda *_: False)
    monkeypatch.setattr(Profiler, "_profiled", profiled)
    planned = SimpleNamespace(scenario="performance", workload=SimpleNamespace(kind="file"))
    entries = [
        SimpleNamespace(family=ms, planned=planned, case=slower((100, ms)))
        for ms in (110, 300, 120, 150, 200)
    ]
    side = SimpleNamespace(target=SimpleNamespace(framework=None))
    sides = {"baseline": side, "candidate": side}
    state = SimpleNamespace(
        entries=entries,
        conditions=None,
        started=0,
        settings=SimpleNamespace(tolerance=0.03),
        job=SimpleNamespace(options=SimpleNamespace(profile=False, verbose=False)),
        update=lambda *_: None,
    )
    profiler = Profiler(SimpleNamespace(groups=sides, setups=sides), state, Progress())
    for entry in itertools.chain(entries, entries):
        profiler.explain([entry], left_s=500)
    assert sorted(given) == [150, 200, 300] and min(given.values()) > 3
    assert sum(given.values()) <= now_s[0] / 10


def functions_named(command):
    sides = ("--baseline-env=D=0.3", "--candidate-env=D=1.2", *NO_FRAMEWORK)
    run = compare(f"cmd:{command}", *sides, "--trials=1", "--profile")
    return [each["location"]["function"] for each in run.case["breakdown"]["functions"]]


@pytest.mark.slow
def test_python_is_not_blamed_for_time_that_is_spent_outside_it(in_tmp):
    write("import time\ndef prepare():\n    time.sleep(0.3)\nprepare()")
    assert functions_named("python w.py && sleep $D") == []


@pytest.mark.slow
def test_a_commands_idle_threads_are_not_blamed(in_tmp):
    write("""
        import os, threading, time
        def heartbeat():
            threading.Event().wait()
        def train():
            time.sleep(float(os.environ["D"]))
        threading.Thread(target=heartbeat, daemon=True).start()
        train()
    """)
    assert functions_named("python w.py") == ["train"]
