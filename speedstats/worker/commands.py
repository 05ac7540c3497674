"""Running a shell command once, with what it cost."""

from __future__ import annotations

import os
import subprocess
import sys
import time

from .protocol import CommandCost, RunCommand


def run_command(request: RunCommand) -> CommandCost:
    """The command stays in the worker's process group, so it is ended with the worker."""
    with open(request.stdout, "wb") as stdout, open(request.stderr, "wb") as stderr:
        started = time.perf_counter()
        process = subprocess.Popen(
            request.command,
            shell=True,
            cwd=request.folder,
            env=request.env,
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
    is_killed = os.WIFSIGNALED(status)
    process.returncode = -os.WTERMSIG(status) if is_killed else os.WEXITSTATUS(status)
    return CommandCost(
        exit_code=process.returncode,
        seconds=seconds,
        cpu_s=usage.ru_utime + usage.ru_stime,
        peak_bytes=usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024),
    )
