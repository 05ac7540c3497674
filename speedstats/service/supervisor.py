"""A program that runs one command, and leaves nothing of it behind.

The first line of standard input says what to run. That pipe closes however the service dies.
"""

import contextlib
import ctypes
import json
import os
import subprocess
import sys
import threading
from typing import NoReturn

import psutil

from speedstats.core.errors import InputError
from speedstats.measure.machine_lock import machine_turn

_PR_SET_CHILD_SUBREAPER, _PR_SET_NO_NEW_PRIVS = 36, 38
_NOT_STARTED = 127
_starting = threading.Lock()


def end_all(status: int) -> NoReturn:
    _starting.acquire()
    while left := psutil.Process().children(recursive=True):
        for process in left:
            with contextlib.suppress(psutil.Error):
                process.kill()
        psutil.wait_procs(left, timeout=0.1)
    os._exit(status)


def end_with_the_service() -> None:
    sys.stdin.read()
    end_all(1)


def main() -> None:
    spec = json.loads(sys.stdin.readline() or sys.exit(1))
    user, group, groups = spec["ids"] or (None, None, None)
    if sys.platform == "linux":
        prctl = ctypes.CDLL(None).prctl
        prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # Orphans stay within reach.
        if user is not None:
            prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    threading.Thread(target=end_with_the_service, daemon=True).start()
    turn = machine_turn(lambda text: None) if spec["takes_turn"] else contextlib.nullcontext()
    try:
        with turn:
            with _starting:
                child = subprocess.Popen(
                    spec["command"],
                    env=spec["env"],
                    cwd=spec["cwd"],
                    stdin=subprocess.DEVNULL,
                    user=user,
                    group=group,
                    extra_groups=groups,
                    start_new_session=True,
                )
            status = child.wait()
            end_all(status if status >= 0 else 128 - status)
    except (OSError, InputError) as error:
        print(f"Cannot run {spec['command'][0]}: {error}", file=sys.stderr, flush=True)
        end_all(_NOT_STARTED)


if __name__ == "__main__":
    main()
