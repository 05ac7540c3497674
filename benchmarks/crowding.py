"""What a busy program does to the ratio of OneFlow and PyTorch. Run it on an idle machine.

Usage: .venv/bin/python -m benchmarks.crowding
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from speedstats.measure.machine import usable_cores
from speedstats.results import store

COMPARE = [sys.executable, "-m", "speedstats", "compare", "--device=cpu", "--batch-size=1"]
SIDES = ["--baseline=torch", "--candidate=oneflow"]
BRIEFLY = ["--world-size=1", "--trials=3", "--steps=4", "--timing=turns"]


def measure(threads: int, neighbours: int) -> str:
    spin = [sys.executable, "-c", "while True: pass"]
    crowd = [subprocess.Popen(spin) for _ in range(neighbours)]
    try:
        with tempfile.TemporaryDirectory() as folder:
            out = Path(folder, "result.json")
            command = [*COMPARE, *SIDES, *BRIEFLY, f"--threads={threads}", f"--out={out}"]
            subprocess.run(command, check=True, capture_output=True)
            case = store.load(out).cases[0]
    finally:
        for process in crowd:
            process.kill()
            process.wait()
    assert case.baseline and case.relative_speed
    return (
        f"{threads} threads, {neighbours} busy: PyTorch {case.baseline.value:.0f} ms, "
        f"OneFlow {case.candidate.value:.0f} ms, {case.relative_speed.estimate:.2f}, {case.verdict}"
    )


if __name__ == "__main__":
    for threads in (usable_cores(), usable_cores() - 1):
        for neighbours in (0, 1):
            print(measure(threads, neighbours), flush=True)
