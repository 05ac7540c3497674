"""A program that runs one command, and then kills every process that the command started.

The first line of standard input is a `Launch` in JSON. The command is killed when that pipe closes,
which also happens however the service dies.
"""

import contextlib
import ctypes
import json
import os
import subprocess
import sys
import threading
from typing import NoReturn

from speedstats.core.errors import InputError
from speedstats.core.guardian import kill_leftovers
from speedstats.core.locks import machine_turn

_PR_SET_CHILD_SUBREAPER, _PR_SET_NO_NEW_PRIVS = 36, 38
_NOT_STARTED = 127
_starting = threading.Lock()


def _clean_up_and_exit(status: int) -> NoReturn:
    _starting.acquire()  # The command must not start after the search for leftovers.
    kill_leftovers()
    os._exit(status)


def _exit_when_stdin_closes() -> None:
    sys.stdin.read()
    _clean_up_and_exit(1)


def main() -> None:
    if not (line := sys.stdin.readline()):
        sys.exit(1)
    spec = json.loads(line)
    user, group, groups = spec["ids"] or (None, None, None)
    if sys.platform == "linux":
        prctl = ctypes.CDLL(None).prctl
        prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # Orphans become children of this process.
        if user is not None:
            prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    threading.Thread(target=_exit_when_stdin_closes, daemon=True).start()
    lock = machine_turn(lambda _: None) if spec["locks_machine"] else contextlib.nullcontext()
    try:
        with lock:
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
            _clean_up_and_exit(status if status >= 0 else 128 - status)
    except (OSError, InputError) as error:
        print(f"Cannot run {spec['command'][0]}: {error}", file=sys.stderr, flush=True)
        _clean_up_and_exit(_NOT_STARTED)


if __name__ == "__main__":
    main()
