"""A program that outlasts the harness by a moment, to end what the harness left behind.

The harness holds the other end of standard input, which closes however it dies, SIGKILL included.
Each line is a JSON pair: `["group", PGID]` or `["folder", PATH]` to take charge of one, and
`["forget", PGID or PATH]` once the harness has dealt with it.
"""

import contextlib
import json
import os
import shutil
import signal
import sys

import psutil


def end_marked_processes(variable: str, mark: str) -> None:
    """Catch the descendants that left their process group, by the environment they inherited."""
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            if mark in process.environ().get(variable, "").split(","):
                process.kill()


def main(variable: str, mark: str) -> None:
    charges: dict[int | str, str] = {}
    for line in sys.stdin:
        kind, subject = json.loads(line)
        charges[subject] = kind
        if kind == "forget":
            del charges[subject]
    for subject, kind in charges.items():
        if kind == "group":
            with contextlib.suppress(OSError):
                os.killpg(int(subject), signal.SIGKILL)
    end_marked_processes(variable, mark)
    for subject, kind in charges.items():
        if kind == "folder":
            shutil.rmtree(str(subject), ignore_errors=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
