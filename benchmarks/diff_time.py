"""Measure the time and memory of `speedstats diff` on suites of two sizes."""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tabulate import tabulate

from tests.stored import jitter, optim, torchbench


def measure(folder: Path, format_name: str) -> tuple[float, float]:
    """Run one diff. Return its time in seconds and its peak memory in MB."""
    command = [sys.executable, "-m", "speedstats", "diff", "base", "head", "--format", format_name]
    started = time.monotonic()
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"diff ended with the status {status}.")
    return time.monotonic() - started, usage.ru_maxrss / 1000


def main() -> None:
    rng, rows = random.Random(0), []

    def after(name: str) -> float:
        return float(jitter(rng, 0.03) * (1.5 if "Adadelta" in name and "pt2" in name else 1))

    for cases in (10_000, 100_000):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "base").write_text(json.dumps(torchbench(optim(cases // 20))))
            Path(folder, "head").write_text(json.dumps(torchbench(optim(cases // 20, after))))
            for name in ("terminal", "markdown", "signal", "csv"):
                rows.append([cases, name, *measure(Path(folder), name)])
    print(tabulate(rows, ["cases", "format", "s", "MB"], "github", floatfmt=".1f"))


if __name__ == "__main__":
    main()
