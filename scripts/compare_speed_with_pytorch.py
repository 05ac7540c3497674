#!/usr/bin/env python3
"""Takes the arguments of OneFlow's CI script of this name and prints its lines, through speedstats.

It runs on Python 3.7 or later with nothing installed, alone or once per rank under a launcher.
"""

from __future__ import annotations

import argparse
import ctypes
import importlib.util
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

MOST_TRIALS = 5
_PR_SET_PDEATHSIG = 1
_DOUBTS = ("crowded", "fewer_threads", "busy", "flaky", "no_work")
_TIME_LINE = re.compile(r"(OneFlow|PyTorch) .* time: ([\d.]+ms) \(= .*")
_RATIO_LINE = re.compile(r"(Relative speed: [\d.]+) \(= .*")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model_path", metavar="MODEL.py")
    parser.add_argument("module_name", metavar="NAME")
    parser.add_argument("input_shape", metavar="SHAPE", help="such as 16x3x224x224")
    parser.add_argument("--times", type=int, default=20, help="timed steps in all (default: 20)")
    parser.add_argument("--ddp", action="store_true", help="with the launcher's number of ranks")
    parser.add_argument("--ddp-no-broadcast-buffers", action="store_true")
    parser.add_argument("--disable-backward", action="store_true")
    parser.add_argument("--no-verbose", action="store_true")
    parser.add_argument("--no-show-memory", action="store_true", help="memory is never shown")
    only = parser.add_mutually_exclusive_group()
    only.add_argument("--only-oneflow", dest="only", action="store_const", const="oneflow")
    only.add_argument("--only-pytorch", dest="only", action="store_const", const="torch")
    arguments = parser.parse_args()
    if arguments.times < 1:
        parser.error("--times must be at least 1")
    return arguments


def find_speedstats() -> str:
    root = Path(__file__).resolve().parent.parent
    own, setup = root / ".venv" / "bin" / "speedstats", root / "scripts" / "setup"
    installed = None if own.exists() else shutil.which("speedstats")
    if installed:
        return installed
    if (root / "speedstats").is_dir() and subprocess.call([str(setup)]) == 0:
        return str(own)
    print(
        "Error: speedstats is not on PATH. Install it, or run this from its checkout.",
        file=sys.stderr,
    )
    sys.exit(2)


def side(option: str, framework: str) -> list[str]:
    """The build in this interpreter, which the job has just made, if there is one."""
    spec = importlib.util.find_spec(framework)
    if spec is None or spec.origin in (None, "namespace"):
        return [option, framework]
    return [option, sys.executable, f"{option}-framework".replace("target-", ""), framework]


def speedstats_arguments(old: argparse.Namespace) -> list[str]:
    if old.only:
        command = ["run", *side("--target", old.only)]
    else:
        command = ["compare", *side("--baseline", "torch"), *side("--candidate", "oneflow")]
    # The steps are shared among fresh processes, since one process has a speed of its own.
    trials = max(count for count in range(1, MOST_TRIALS + 1) if old.times % count == 0)
    world_size = os.environ.get("WORLD_SIZE", "1") if old.ddp else "1"
    return [
        *command,
        f"{os.path.abspath(old.model_path)}:{old.module_name}",
        f"--input-shape={old.input_shape}",
        f"--trials={trials}",
        f"--steps={old.times // trials}",
        "--timing=turns",
        "--loop=classic",
        f"--world-size={world_size}",
        f"--mode={'inference' if old.disable_backward else 'training'}",
        *(["--no-broadcast-buffers"] if old.ddp_no_broadcast_buffers else []),
    ]


def old_lines(classic: str, verbose: bool) -> list[str]:
    lines = []
    for line in classic.splitlines():
        time, ratio = _TIME_LINE.search(line), _RATIO_LINE.search(line)
        if time:
            lines.append(time[0] if verbose else f"{time[1]}: {time[2]}")
        elif ratio:
            lines.append(ratio[0] if verbose else ratio[1])
    return lines


def withheld_ratio(result: dict[str, Any], verbose: bool) -> list[str]:
    """Return the ratio's line where the classic text has none because the machine was crowded.

    OneFlow's filter fails the whole job without that line.
    """
    case = result["cases"][0]
    if not case["relative_speed"]:
        return []
    times = f" (= {case['baseline']['value']:.1f}ms / {case['candidate']['value']:.1f}ms)"
    return [f"Relative speed: {case['relative_speed']['estimate']:.2f}{times * verbose}"]


def doubts(result: dict[str, Any]) -> list[str]:
    """Return the warnings that bear on the ratio, in words that no filter takes for a result."""
    warnings = [*result["warnings"], *result["cases"][0]["warnings"]]
    return [
        "Warning - " + re.sub("OneFlow|PyTorch", lambda name: name[0].lower(), each["message"])
        for each in warnings
        if each["code"] in _DOUBTS
    ]


def end_with_parent() -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def main() -> int:
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    old = parse_arguments()
    if os.environ.get("RANK", "0") not in ("0", "-1"):
        return 0  # speedstats starts every rank itself.
    speedstats = find_speedstats()
    with tempfile.TemporaryDirectory() as folder:
        result = os.path.join(folder, "result.json")
        command = [speedstats, *speedstats_arguments(old), "--format=classic", "--out", result]
        # Jobs send both streams through their filters, so progress is kept out of both.
        done = subprocess.run(
            command,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            preexec_fn=end_with_parent,
        )
        lines = old_lines(done.stdout, verbose=not old.no_verbose)
        found = json.loads(Path(result).read_bytes()) if done.returncode == 0 else None
        if found and not any(line.startswith("Relative speed") for line in lines):
            lines += withheld_ratio(found, verbose=not old.no_verbose)
        for line in lines:
            print(line, flush=True)
        if done.returncode == 3:
            subprocess.call([speedstats, "report", result], stdout=sys.stderr)
        elif found:
            sys.stderr.writelines(f"{line}\n" for line in doubts(found))
        else:
            sys.stderr.write(done.stderr)
    return done.returncode


if __name__ == "__main__":
    sys.exit(main())
