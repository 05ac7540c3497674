"""Running a command under the warden, with limits on its time and its output."""

import asyncio
import json
import os
import sys
from dataclasses import asdict, dataclass

from speedstats.core.units import duration_text, size_text

MAX_OUTPUT_BYTES = 32 * 2**20
_LOG_BYTES = 16 * 1024
_CHUNK_BYTES = 2**16
_ENDING_S = 10


@dataclass(frozen=True, kw_only=True)
class Launch:
    command: list[str]
    env: dict[str, str]
    cwd: str
    ids: tuple[int, int, list[int]] | None = None
    """The user, the group and the further groups to run as."""
    takes_turn: bool = False


@dataclass(frozen=True, kw_only=True)
class Ended:
    status: int | None
    out: bytes
    log: str
    """The end of its standard error."""
    trouble: str
    """Empty if it exited with 0."""


async def run_warded(spec: Launch, timeout_s: float) -> Ended:
    """When this returns or is cancelled, nothing that the command started is left."""
    pipe = asyncio.subprocess.PIPE
    warden = await asyncio.create_subprocess_exec(
        *(sys.executable, "-I", "-m", "speedstats.service.supervisor"),
        stdin=pipe,
        stdout=pipe,
        stderr=pipe,
        env={n: os.environ[n] for n in ("SPEEDSTATS_LOCK", "LD_LIBRARY_PATH") if n in os.environ},
        start_new_session=True,
    )
    assert warden.stdin and warden.stdout and warden.stderr
    leash, out, log = warden.stdin, bytearray(), bytearray()
    leash.write(json.dumps(asdict(spec)).encode() + b"\n")

    async def keep_all(stream: asyncio.StreamReader) -> None:
        while chunk := await stream.read(_CHUNK_BYTES):
            if len(out) > MAX_OUTPUT_BYTES:
                leash.close()
            else:
                out.extend(chunk)

    async def keep_end(stream: asyncio.StreamReader) -> None:
        while chunk := await stream.read(_CHUNK_BYTES):
            log[:] = (log + chunk)[-_LOG_BYTES:]

    ending = asyncio.gather(keep_all(warden.stdout), keep_end(warden.stderr), warden.wait())
    try:
        is_in_time, _ = await asyncio.wait([ending], timeout=timeout_s)
    finally:
        leash.close()
        await asyncio.wait([ending], timeout=_ENDING_S)
    status, trouble = warden.returncode, f"exited with status {warden.returncode}"
    if not is_in_time:
        status, trouble = None, f"took longer than {duration_text(timeout_s)}"
    elif len(out) > MAX_OUTPUT_BYTES:
        status, trouble = None, f"wrote more than {size_text(MAX_OUTPUT_BYTES)}"
    text = log.decode(errors="replace")
    return Ended(status=status, out=bytes(out), log=text, trouble=trouble if status != 0 else "")
