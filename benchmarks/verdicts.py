"""Verdicts on known truths, and the trials and time that they take. Run it on an idle machine.

Usage: .venv/bin/python -m benchmarks.verdicts LOG [ROW...] [--runs 10] [--beside 90d53ce]

Each run is added to LOG, so an interrupted benchmark goes on where it stopped. Start a new LOG
after a change to the method. Rows take turns, so that all of them meet the same machine.
"""

import argparse
import contextlib
import json
import statistics
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tabulate import tabulate

from benchmarks import releases

Record = dict[str, Any]
_WORKLOADS = releases.ROOT / "benchmarks" / "workloads"
_TORCH = "--baseline=torch"
_CONVNET = (f"{_WORKLOADS}/convnet.py:workload", _TORCH)
_IN_TURNS = ("--timing=turns", "--trials=12")


@dataclass(frozen=True)
class Row:
    arguments: tuple[str, ...]
    slowdown: float | None = None
    """The truth, where it is known."""
    neighbours: int = 0


def _planted(slowdown: float, *more: str, neighbours: int = 0) -> Row:
    return Row((*_CONVNET, f"--candidate-env=SLOWDOWN={slowdown}", *more), slowdown, neighbours)


_TRAPS = {
    "layers": (*_CONVNET, "--candidate-env=LAYERS=2"),
    "wait": (f"{_WORKLOADS}/traps.py:python_bound", _TORCH, "--candidate-env=WAIT=0.002"),
    "cache": (f"{_WORKLOADS}/traps.py:cache_bound", _TORCH, "--candidate-env=MB=4"),
}
ROWS = {
    "identical": Row(_CONVNET, 0),
    "five": _planted(0.05),
    "periodic": _planted(0.05, "--candidate-env=EVERY=8"),
    "large": _planted(0.25),
    "fine": _planted(0.02, "--tolerance=1%"),
    "identical-crowded": Row(_CONVNET, 0, neighbours=1),
    "five-crowded": _planted(0.05, neighbours=1),
    "threads": Row((*_CONVNET, "--baseline-env=THREADS=2", "--candidate-env=THREADS=2"), 0),
    **{name: Row(arguments) for name, arguments in _TRAPS.items()},
    **{f"{name}-turns": Row((*arguments, *_IN_TURNS)) for name, arguments in _TRAPS.items()},
    "ddp": Row(("--world-size=2",)),
    "nightly": Row(("--suite=nightly", _TORCH, "--threads=1"), 0),
    "optimizers": Row((f"--config={_WORKLOADS}/optimizers.toml", "--threads=1"), 0),
}


@contextlib.contextmanager
def _spinning(count: int) -> Iterator[None]:
    started = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(count)]
    try:
        yield
    finally:
        for process in started:
            process.kill()
            process.wait()


def run_once(row: Row, source: Path) -> Record:
    with _spinning(row.neighbours):
        result, seconds = releases.compare(row.arguments, source)
    cases = [
        {
            "ended": case.marker or case.verdict,
            "timing": case.timing,
            "trials": len(case.candidate.trials),
            "speed": speed and [speed.estimate, speed.low, speed.high],
        }
        for case in result.cases
        for speed in [case.relative_speed]
    ]
    return {"seconds": seconds, "cases": cases}


def summary(log: list[Record]) -> str:
    lines = []
    for name, code in dict.fromkeys((record["row"], record["code"]) for record in log):
        runs = [record for record in log if (record["row"], record["code"]) == (name, code)]
        cases = [case for run in runs for case in run["cases"]]
        trials = [case["trials"] for case in cases if case["trials"]]
        lines.append(
            [
                f"{name}, {code}",
                len(runs),
                ", ".join(f"{n} {word}" for word, n in Counter(c["ended"] for c in cases).items()),
                f"{statistics.median(trials):g} ({min(trials)}–{max(trials)})",
                f"{statistics.median(run['seconds'] for run in runs):.0f} s",
                sum(case["timing"] == "shared" for case in cases),
                _intervals([case["speed"] for case in cases if case["speed"]], ROWS[name].slowdown),
            ]
        )
    titles = ["", "runs", "cases", "trials", "time", "shared", "intervals"]
    return tabulate(sorted(lines), titles, "github")


def _intervals(speeds: list[list[float]], slowdown: float | None) -> str:
    bounded = [speed for speed in speeds if speed[1]]
    if slowdown is None:
        return "; ".join("{:.3f} ({:.3f}–{:.3f})".format(*speed) for speed in bounded[:5])
    held = sum(low <= 1 / (1 + slowdown) <= high for _, low, high in bounded)
    return f"{held} of {len(bounded)} hold the truth"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", type=Path)
    parser.add_argument("rows", nargs="*", help=", ".join(ROWS))
    parser.add_argument("--runs", type=int, default=10, help="of each row; 0 only prints the log")
    parser.add_argument("--beside", metavar="REV", help="run each row under that commit too")
    asked = parser.parse_args()
    if unknown := set(asked.rows) - {*ROWS}:
        parser.error(f"there is no row {unknown.pop()!r}; see --help")
    asked.log.touch()
    log = [json.loads(line) for line in asked.log.read_text().splitlines()]
    with contextlib.ExitStack() as stack:
        sources = {"today": releases.ROOT}
        if asked.beside:
            sources[asked.beside] = stack.enter_context(releases.source_of(asked.beside))
        for number in range(asked.runs):
            for name, code in ((name, code) for name in asked.rows or ROWS for code in sources):
                if sum((each["row"], each["code"]) == (name, code) for each in log) <= number:
                    log.append({"row": name, "code": code, **run_once(ROWS[name], sources[code])})
                    with asked.log.open("a") as file:
                        file.write(json.dumps(log[-1]) + "\n")
    print(summary(log))


if __name__ == "__main__":
    main()
