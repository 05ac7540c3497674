"""Starting and ending child processes, each in its own group and watched by `guardian.py`."""

import atexit
import contextlib
import functools
import json
import os
import signal
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

_MARK_VARIABLE = "SPEEDSTATS_HARNESS"
_MARK = uuid.uuid4().hex


def start(
    command: Sequence[str],
    *,
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    pass_fds: Sequence[int] = (),
    stderr: int = subprocess.STDOUT,
) -> "subprocess.Popen[bytes]":
    """Start a process whose output goes to its `stdout` pipe. The caller must `end` it."""
    _guardian()
    process = subprocess.Popen(
        command,
        env=marked(os.environ if env is None else env),
        cwd=cwd,
        pass_fds=pass_fds,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=stderr,
        start_new_session=True,
    )
    _tell_guardian("watch", process.pid)
    return process


def marked(env: Mapping[str, str]) -> dict[str, str]:
    """Add the variable by which the guardian finds a process that has left its group."""
    return {**env, _MARK_VARIABLE: f"{os.environ.get(_MARK_VARIABLE, '')},{_MARK}"}


def signal_group(process: "subprocess.Popen[bytes]", number: signal.Signals) -> None:
    # macOS returns EPERM for a group that has only zombies.
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, number)


def end(process: "subprocess.Popen[bytes]") -> None:
    """Kill the process and every other process in its group."""
    signal_group(process, signal.SIGKILL)
    process.wait()
    _tell_guardian("forget", process.pid)


def run(
    command: Sequence[str],
    *,
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    timeout_s: float | None = None,
) -> "subprocess.CompletedProcess[str]":
    """Run a command and capture its text. This raises the same exceptions as `subprocess.run`."""
    with start(command, env=env, cwd=cwd, stderr=subprocess.PIPE) as process:
        try:
            out, err = process.communicate(timeout=timeout_s)
        finally:
            end(process)
    return subprocess.CompletedProcess(
        command, process.returncode, out.decode(errors="replace"), err.decode(errors="replace")
    )


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    """Yield a temporary folder that is removed even if the harness is killed."""
    with tempfile.TemporaryDirectory(prefix="speedstats-") as folder:
        _tell_guardian("watch", folder)
        yield Path(folder)
    _tell_guardian("forget", folder)


@functools.cache
def _guardian() -> "subprocess.Popen[bytes]":
    guardian = subprocess.Popen(
        [sys.executable, str(Path(__file__).with_name("guardian.py")), _MARK_VARIABLE, _MARK],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        bufsize=0,
        start_new_session=True,
    )
    atexit.register(guardian.communicate)
    return guardian


def _tell_guardian(action: str, group_or_folder: int | str) -> None:
    pipe = _guardian().stdin
    assert pipe is not None
    with contextlib.suppress(BrokenPipeError):
        pipe.write(json.dumps([action, group_or_folder]).encode() + b"\n")
