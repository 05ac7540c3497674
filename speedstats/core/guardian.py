"""A program that outlives the harness, to kill its leftover processes and remove its folders.

The harness holds the other end of standard input, which closes however it dies, SIGKILL included.
Each line is `["watch", ITEM]` or `["forget", ITEM]` in JSON. An item is the id of a process group
or the path of a folder. This file is run by its path, so it imports nothing from speedstats.
"""

import contextlib
import json
import math
import os
import shutil
import signal
import sys
import time

import psutil


def kill_leftovers(mark: tuple[str, str] | None = None, timeout_s: float = math.inf) -> None:
    """Kill this process's descendants, and every process whose environment carries the mark.

    A mark is a variable's name and one of its comma-separated values. A process can fork between
    the search and the kill, so both are repeated until nothing is left or the time is up.
    """
    deadline = time.monotonic() + timeout_s
    while leftovers := _find_leftovers(mark):
        for process in leftovers:
            with contextlib.suppress(psutil.Error, OSError):
                process.kill()
        psutil.wait_procs(leftovers, timeout=0.1)
        if time.monotonic() > deadline:
            return


def _find_leftovers(mark: tuple[str, str] | None) -> list[psutil.Process]:
    found = psutil.Process().children(recursive=True)
    if mark:
        variable, value = mark
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error, OSError):
                if value in process.environ().get(variable, "").split(","):
                    found.append(process)
    return found


def main(variable: str, value: str) -> None:
    last_actions = {item: action for action, item in map(json.loads, sys.stdin)}
    watched = [item for item, action in last_actions.items() if action == "watch"]
    for group in (item for item in watched if isinstance(item, int)):
        with contextlib.suppress(OSError):
            os.killpg(group, signal.SIGKILL)
    # The mark finds processes that left their group. The harness waits for this program at exit,
    # so a process that is stuck in a driver must not hold it for long.
    kill_leftovers((variable, value), timeout_s=1)
    for folder in (item for item in watched if isinstance(item, str)):
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
