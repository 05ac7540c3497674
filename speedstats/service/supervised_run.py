"""Running a command under `supervisor.py`, with limits on its time and its output."""

import asyncio
import json
import os
import sys
from dataclasses import asdict, dataclass

from speedstats.core.units import duration_text, size_text
from speedstats.service.cancellation import defer_cancellation

MAX_OUTPUT_BYTES = 32 * 2**20
_LOG_BYTES = 16 * 1024
_CHUNK_BYTES = 2**16
_KILL_TIMEOUT_S = 10
_SUPERVISOR = (sys.executable, "-I", "-m", "speedstats.service.supervisor")


@dataclass(frozen=True)
class Launch:
    command: list[str]
    env: dict[str, str]
    cwd: str
    ids: tuple[int, int, list[int]] | None = None
    """The command runs as this user, with this group and these supplementary groups."""
    locks_machine: bool = False


@dataclass(frozen=True)
class Completed:
    status: int | None
    out: bytes
    log: str
    """Only the end of standard error is kept."""
    failure: str
    """This says what went wrong. It is empty if the command exited with 0."""


async def run_supervised(launch: Launch, timeout_s: float) -> Completed:
    """When this returns or is cancelled, no process that the command started is left."""
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        *_SUPERVISOR,
        stdin=pipe,
        stdout=pipe,
        stderr=pipe,
        env={n: os.environ[n] for n in ("SPEEDSTATS_LOCK", "LD_LIBRARY_PATH") if n in os.environ},
        start_new_session=True,
    )
    assert process.stdin and process.stdout and process.stderr
    control, out, log = process.stdin, bytearray(), bytearray()
    control.write(json.dumps(asdict(launch)).encode() + b"\n")

    async def read_output(stream: asyncio.StreamReader) -> None:
        while chunk := await stream.read(_CHUNK_BYTES):
            if len(out) > MAX_OUTPUT_BYTES:
                control.close()
            else:
                out.extend(chunk)

    async def read_log(stream: asyncio.StreamReader) -> None:
        while chunk := await stream.read(_CHUNK_BYTES):
            log[:] = (log + chunk)[-_LOG_BYTES:]

    waits = (read_output(process.stdout), read_log(process.stderr), process.wait())
    tasks = [asyncio.create_task(each) for each in waits]
    try:
        _, overdue = await asyncio.wait(tasks, timeout=timeout_s)
    finally:
        control.close()  # This tells the supervisor to kill the command.
        await defer_cancellation(asyncio.wait(tasks, timeout=_KILL_TIMEOUT_S))
    status, failure = None, ""
    if overdue:
        failure = f"took longer than {duration_text(timeout_s)}"
    elif len(out) > MAX_OUTPUT_BYTES:
        failure = f"wrote more than {size_text(MAX_OUTPUT_BYTES)}"
    elif (status := process.returncode) != 0:
        failure = f"exited with status {status}"
    return Completed(status, bytes(out), log.decode(errors="replace"), failure)
