"""Real frameworks, beside programs that spin."""

import contextlib
import subprocess
import sys

import pytest

from speedstats.measure.machine import allowed_cpus
from tests.running import ROOT, compare, needs_oneflow, write

pytestmark = [pytest.mark.frameworks, pytest.mark.usefixtures("in_tmp"), needs_oneflow]

CORES = len(allowed_cpus())
PRODUCT = """
    import oneflow as flow
    def f():
        square = flow.randn(1500, 1500)
        return lambda: square @ square
    def layer():
        return flow.nn.Linear(1500, 1500)
"""
SHORT = ["--device=cpu", "--trials=1", "--steps=12", "--budget=100s"]


@contextlib.contextmanager
def spinning(count):
    crowd = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(count)]
    try:
        yield [process.pid for process in crowd]
    finally:
        for process in crowd:
            process.kill()
            process.wait()


def test_with_no_core_free_there_is_no_verdict_between_frameworks():
    write(PRODUCT)
    with spinning(2 * CORES):
        run = compare("w.py:f", "--min-speed=1000", *SHORT)
    assert (run.case["verdict"], run.case["marker"], run.status) == ("unsure", "unsure", 0)
    assert "Other programs took cores" in run.out and "settle" not in run.out
    assert "Going on, which may leave a case without a verdict" in run.err


@pytest.mark.skipif(CORES < 2, reason="It needs a core to leave free")
def test_the_run_names_the_crowd_waits_and_then_uses_the_free_core():
    write(PRODUCT)
    with spinning(CORES - 1) as pids:
        run = compare("w.py:f", *SHORT)
    assert "Waiting up to 5s for quiet" in run.err and any(str(pid) in run.err for pid in pids)
    assert run.result["settings"]["threads"] == 1 and "each rank got 1 thread" in run.out
    assert "Other programs took cores" not in run.out


def test_the_drop_in_script_still_prints_its_ratio():
    write(PRODUCT)
    script = [ROOT / "scripts/compare_speed_with_pytorch.py", "w.py", "layer", "600x1500"]
    with spinning(2 * CORES):
        done = subprocess.run([*script, "--times=4"], capture_output=True, text=True, check=True)
    assert done.stdout.splitlines()[-1].startswith("Relative speed: ")
    assert "Other programs took cores" in done.stderr
