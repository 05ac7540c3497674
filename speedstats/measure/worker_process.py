"""One worker process, with its socket and its log."""

import contextlib
import json
import socket
import subprocess
import threading
from collections.abc import Mapping
from typing import Any

from speedstats.core import children
from speedstats.core.paths import PACKAGE
from speedstats.core.text import ANSI_ESCAPE
from speedstats.targets.target import Target
from speedstats.worker.protocol import Request

LOG_BYTES = 16 * 1024
MAX_REPLY_BYTES = 256 * 2**20
_LOG_GRACE_S = 0.5
_BOOT = PACKAGE / "worker" / "boot.py"


class WorkerProcess:
    def __init__(self, target: Target, env: Mapping[str, str]) -> None:
        self.socket, theirs = socket.socketpair()
        with theirs:
            command = [str(target.python), str(_BOOT), str(theirs.fileno())]
            cwd = target.checkout.working_folder() if target.checkout else None
            self.process = children.start(command, env=env, cwd=cwd, pass_fds=[theirs.fileno()])
        self._received = bytearray()
        self._log = b""
        self._reader = threading.Thread(target=self._keep_log, daemon=True)
        self._reader.start()

    def send(self, request: Request[Any]) -> None:
        line = json.dumps({"op": type(request).__name__, "args": vars(request)})
        with contextlib.suppress(OSError):  # A dead worker is noticed when its reply is due.
            self.socket.sendall(line.encode() + b"\n")

    def read(self) -> dict[str, Any] | None:
        """Return the reply once all of it has come. Raise EOFError if it never will."""
        try:
            chunk = self.socket.recv(2**20)
            self._received += chunk
            if not chunk or len(self._received) > MAX_REPLY_BYTES:
                raise EOFError
            if not chunk.endswith(b"\n"):
                return None
            reply: dict[str, Any] = json.loads(self._received)
        except (OSError, ValueError) as error:
            raise EOFError from error
        self._received.clear()
        return reply

    def exit_code(self, within_s: float) -> int | None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(within_s)
        return self.process.returncode

    def forget_log(self) -> None:
        self._log = b""

    def end(self) -> str:
        """Kill the process, and return the end of its log."""
        children.end(self.process)
        self.socket.close()
        self._reader.join(_LOG_GRACE_S)
        return ANSI_ESCAPE.sub("", self._log.decode(errors="replace"))

    def _keep_log(self) -> None:
        assert self.process.stdout
        with self.process.stdout as output:
            while chunk := output.read1(2**16):  # type: ignore[attr-defined]
                self._log = (self._log + chunk)[-LOG_BYTES:]
