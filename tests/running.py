"""Running the real command on workloads written for a test."""

import json
import subprocess
import sys
import textwrap
import time
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest

from speedstats.frameworks import oneflow

ROOT = Path(__file__).parent.parent
SPEEDSTATS = [sys.executable, "-m", "speedstats"]
NO_FRAMEWORK = ["--baseline", sys.executable]
BRIEF = ["--trials", "1", "--steps", "2"]
needs_oneflow = pytest.mark.skipif(not oneflow.has_wheel(), reason="OneFlow has no wheel here")
FAKE_CLOCK = """
import time
_now = [0.0]
def _pass(seconds=1e-6):
    _now[0] += seconds
    return _now[0]
def _sleep(seconds, really=time.sleep):
    really(1e-5)  # The kernel must see the thread wait.
    _pass(seconds)
time.sleep, time.perf_counter = _sleep, _pass
"""


@dataclass
class Run:
    status: int
    out: str
    err: str
    result: dict | None

    @property
    def case(self):
        (only,) = self.result["cases"]
        return only

    def by(self, param):
        return {case["params"].get(param, case["workload"]): case for case in self.result["cases"]}


def write(source, name="w.py"):
    Path(name).write_text(textwrap.dedent(source))


def write_on_fake_clock(source, name="w.py"):
    """`time.sleep` only moves the worker's clock, so that no load on the machine sways a test."""
    Path(name).write_text(FAKE_CLOCK + textwrap.dedent(source))


def speedstats(*arguments, program=SPEEDSTATS):
    out = Path("result.json")
    if "--resume" not in arguments:
        out.unlink(missing_ok=True)
    command = [*program, arguments[0], "--out", out, *arguments[1:]]
    done = subprocess.run(command, capture_output=True, text=True)
    assert "Traceback" not in done.stderr and "UserWarning" not in done.stderr, done.stderr
    result = json.loads(out.read_text()) if out.exists() else None
    return Run(done.returncode, done.stdout, done.stderr, result)


def compare(*arguments):
    return speedstats("compare", *arguments)


def wait_for(condition, within_s=60, every_s=0.05):
    deadline = time.monotonic() + within_s
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(every_s)
    return found


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
