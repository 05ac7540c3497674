"""How long speedstats itself takes, and how much memory. Run it on an idle machine.

Usage: .venv/bin/python -m benchmarks.own_cost [help] [step] [plan] [quick]
"""

import argparse
import contextlib
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import psutil

from speedstats.plan.gates import gates_for
from speedstats.plan.job import make_job
from speedstats.plan.options import Options
from speedstats.results import store
from speedstats.results.records import Result
from speedstats.run.planning import draft_cases
from speedstats.worker.timing import time_steps

SPEEDSTATS = str(Path(sys.executable).with_name("speedstats"))


def help_time() -> str:
    def once() -> float:
        started = time.perf_counter()
        subprocess.run([SPEEDSTATS, "--help"], check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - started

    return f"--help: {statistics.median(once() for _ in range(21)):.3f} s, median of 21"


def step_cost() -> str:
    def nothing() -> None:
        pass

    costs_ns = [
        1e9 * statistics.median(time_steps(nothing, count, nothing) / count for _ in range(201))
        for count in (1, 10_000)
    ]
    return f"an empty step: {costs_ns[0]:.0f} ns timed alone, {costs_ns[1]:.0f} ns in a block"


def planning_time() -> str:
    axes = {"batch_size": (*range(1, 101),), "image_size": (*range(64, 164),)}
    started = time.perf_counter()
    job = make_job(Options(workloads=("resnet18",), axes=axes))
    planned = {case.id: gates_for(job, case.point) for case in draft_cases(job)}
    return f"planning {len(planned):,} cases: {time.perf_counter() - started:.2f} s"


def quick_check() -> str:
    return f"quick-check: {_run([str(Path(__file__).parent.parent / 'scripts/quick-check')])}"


def _run(command: list[str]) -> str:
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "result.json")
        started, peak_bytes = time.perf_counter(), 0
        harness = psutil.Popen([*command, "--out", str(out)], stderr=subprocess.DEVNULL)
        while harness.poll() is None:
            peak_bytes = max(peak_bytes, _own_bytes(harness))
            time.sleep(0.5)
        result: Result = store.load(out)
    verdicts = dict(Counter(case.verdict for case in result.cases))
    trials = statistics.median(len(case.candidate.trials) for case in result.cases)
    seconds = time.perf_counter() - started
    return f"{seconds:.0f} s, {verdicts}, {trials:g} trials, harness {peak_bytes / 1e6:.0f} MB"


def _own_bytes(harness: psutil.Process) -> int:
    """Resident, with the guardian and without the workers."""
    with contextlib.suppress(psutil.Error):
        guardians = [c for c in harness.children() if "guardian.py" in " ".join(c.cmdline())]
        return sum(each.memory_info().rss for each in [harness, *guardians])
    return 0


PARTS: dict[str, Callable[[], str]] = {
    "help": help_time,
    "step": step_cost,
    "plan": planning_time,
    "quick": quick_check,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(PARTS))
    for name in parser.parse_args().parts or PARTS:
        print(PARTS[name](), flush=True)
