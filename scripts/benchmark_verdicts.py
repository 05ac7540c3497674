"""Verdicts on known truths, by real runs, and the cost of precision beside three peers.

Usage: .venv/bin/python scripts/benchmark_verdicts.py FILE.py:NAME LOG [ROW...]

NAME returns a plain PyTorch callable. SLOWDOWN=0.05 in its environment must make it 5% slower, and
EVERY=8 put all of that in one step of eight. Each run is added to LOG, so an interrupted benchmark
goes on where it stopped; start a new LOG for another workload or method. All rows take about three
hours on an idle machine.
"""

import argparse
import contextlib
import json
import math
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import peers
from tabulate import tabulate

from speedstats.results import store

Record = dict[str, Any]
# Busy and idle by turns, for random lengths of time, and heavy on the cache.
_NEIGHBOUR = """
import random, time
block = bytearray(64 << 20)
while True:
    until = time.monotonic() + random.uniform(0.05, 1.5)
    while time.monotonic() < until:
        block.count(1); block[: 32 << 20] = block[32 << 20 :]
    time.sleep(random.uniform(0.05, 1.0))
"""


@dataclass(frozen=True)
class Row:
    title: str
    runs: int
    slowdown: float = 0
    every: int = 1
    arguments: tuple[str, ...] = ()
    neighbours: int = 0


ROWS = {
    "identical": Row("identical code", 20),
    "noisy": Row("identical, noisy neighbour", 10, neighbours=2),
    "system": Row("identical, system allocator", 10, arguments=("--allocator", "system")),
    "five": Row("5% slower", 20, 0.05),
    "periodic": Row("5% slower, in one step of eight", 10, 0.05, 8),
    "large": Row("25% slower", 5, 0.25),
}


@contextlib.contextmanager
def _neighbours(count: int) -> Iterator[None]:
    started = [subprocess.Popen([sys.executable, "-c", _NEIGHBOUR]) for _ in range(count)]
    try:
        yield
    finally:
        for process in started:
            process.kill()
            process.wait()


def run_once(workload: str, row: Row, budget: str | None) -> Record:
    with tempfile.TemporaryDirectory() as folder, _neighbours(row.neighbours):
        out = Path(folder, "result.json")
        command = [sys.executable, "-m", "speedstats", "compare", workload, "--baseline", "torch"]
        if row.slowdown:
            command += [
                f"--candidate-env=SLOWDOWN={row.slowdown}",
                f"--candidate-env=EVERY={row.every}",
            ]
        command += [*row.arguments, *(["--budget", budget] if budget else []), "--out", str(out)]
        started = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        seconds = time.perf_counter() - started
        case = store.load(out).cases[0]
    speed, truth = case.relative_speed, 1 / (1 + row.slowdown)
    assert speed
    return {
        "verdict": case.verdict,
        "seconds": seconds,
        "error": math.log(speed.estimate / truth),
        "covered": (speed.low or 0) <= truth <= (speed.high or math.inf),
        "budget": budget,
        "trials": len(case.candidate.trials),
        "warnings": [warning.code for warning in case.warnings],
    }


def verdict_table(log: list[Record]) -> str:
    lines = []
    for name, row in ROWS.items():
        if runs := [record for record in log if record["row"] == name]:
            verdicts = Counter(run["verdict"] for run in runs).most_common()
            lines.append(
                [
                    row.title,
                    ", ".join(f"{count} {verdict}" for verdict, count in verdicts),
                    f"{statistics.median(run['seconds'] for run in runs):.0f} s",
                    f"{math.sqrt(statistics.fmean(run['error'] ** 2 for run in runs)):.1%}",
                    f"{sum(run['covered'] for run in runs)} of {len(runs)}",
                ]
            )
    return tabulate(lines, ["", "verdicts", "median time", "error", "truth in interval"], "github")


def cost_table(log: list[Record]) -> str:
    """On identical code."""
    costs = {}
    for name, row in ({"speedstats": "identical"} | {name: name for name in peers.RUNS}).items():
        if runs := [record for record in log if record["row"] == row]:
            squared = statistics.fmean(run["error"] ** 2 for run in runs)
            costs[name] = len(runs), squared, statistics.fmean(run["seconds"] for run in runs)
    unit = next((squared * seconds for _, squared, seconds in costs.values()), 1)
    lines = [
        [
            name,
            runs,
            f"{math.sqrt(squared):.1%}",
            f"{seconds:.0f} s",
            f"{squared * seconds / unit:.0f}×",
        ]
        for name, (runs, squared, seconds) in costs.items()
    ]
    return tabulate(lines, ["", "runs", "error", "time", "error² × time"], "github")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", metavar="FILE.py:NAME")
    parser.add_argument("log", type=Path)
    parser.add_argument("rows", nargs="*", help=", ".join([*ROWS, *peers.RUNS, "none"]))
    parser.add_argument("--budget", help="for each run, in place of the default")
    asked = parser.parse_args()
    if unknown := set(asked.rows) - {*ROWS, *peers.RUNS, "none"}:
        parser.error(f"there is no row {unknown.pop()!r}; see --help")
    asked.log.touch()
    log = [json.loads(line) for line in asked.log.read_text().splitlines()]
    wanted = {name: row.runs for name, row in ROWS.items()} | peers.RUNS
    # Each row's runs are spread over the whole benchmark, so that all meet the same machine.
    schedule = sorted(
        ((number + 0.5) / runs, name)
        for name, runs in wanted.items()
        if name in (asked.rows or wanted)
        for number in range(sum(record["row"] == name for record in log), runs)
    )
    for _, name in schedule:
        if name in ROWS:
            record = {"row": name, **run_once(asked.workload, ROWS[name], asked.budget)}
        else:
            record = {"row": name, **peers.run_once(name, asked.workload)}
        log.append(record)
        print(json.dumps(record), file=sys.stderr)
        with asked.log.open("a") as file:
            file.write(json.dumps(record) + "\n")
    print(f"{verdict_table(log)}\n\n{cost_table(log)}")


if __name__ == "__main__":
    main()
