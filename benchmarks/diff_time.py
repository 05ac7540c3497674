"""Measure the time and memory of `speedstats diff --out` on suites of two sizes.

Usage: .venv/bin/python -m benchmarks.diff_time [--beside COMMIT]
"""

import argparse
import compileall
import contextlib
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tabulate import tabulate

from benchmarks.releases import ROOT, source_of
from tests.stored import jitter, optim, torchbench

_REPEATS = {10_000: 5, 100_000: 1}


def measure(folder: Path, source: Path) -> tuple[float, float]:
    """Run one diff. Return its time in seconds and its peak memory in MB."""
    command = [sys.executable, "-m", "speedstats", "diff", "base", "head", "--out", "diff.json"]
    env, started = os.environ | {"PYTHONPATH": str(source)}, time.monotonic()
    process = subprocess.Popen(command, cwd=folder, env=env, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"diff ended with the status {status}.")
    return time.monotonic() - started, usage.ru_maxrss / 1000


def as_torchbench(times: dict[str, float]) -> str:
    return json.dumps(torchbench(times))


def as_table(times: dict[str, float]) -> str:
    rows = (f"{name.replace(', ', ',')},{value:.6f}\n" for name, value in times.items())
    return "model,optimizer,device,variant,time (s)\n" + "".join(rows)


def main(sources: dict[str, Path]) -> None:
    rng, rows = random.Random(0), []

    def after(name: str) -> float:
        return float(jitter(rng, 0.03) * (1.5 if "Adadelta" in name and "pt2" in name else 1))

    for source in sources.values():
        compileall.compile_dir(source / "speedstats", quiet=1)
    for cases, repeats in _REPEATS.items():
        for kind, write in {"TorchBench": as_torchbench, "CSV": as_table}.items():
            with tempfile.TemporaryDirectory() as folder:
                Path(folder, "base").write_text(write(optim(cases // 20)))
                Path(folder, "head").write_text(write(optim(cases // 20, after)))
                # The sources take turns, so that the machine's drift affects them alike.
                runs = [
                    [measure(Path(folder), s) for s in sources.values()] for _ in range(repeats)
                ]
            for name, own in zip(sources, zip(*runs, strict=True), strict=True):
                rows.append([cases, kind, name, *map(statistics.median, zip(*own, strict=True))])
    print(tabulate(rows, ["cases", "files", "source", "s", "MB"], "github", floatfmt=".2f"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--beside", metavar="COMMIT", help="Run this commit too, in turns.")
    beside = parser.parse_args().beside
    with contextlib.ExitStack() as stack:
        main({"this": ROOT} | ({beside: stack.enter_context(source_of(beside))} if beside else {}))
