"""One worker process: its socket and its log."""

import contextlib
import json
import re
import socket
import subprocess
import threading
from collections.abc import Mapping
from typing import Any

from speedstats.core import children
from speedstats.core.paths import PACKAGE
from speedstats.targets.target import Target

PROTOCOL = 1
LOG_BYTES = 16 * 1024
MAX_REPLY_BYTES = 256 * 2**20
_LOG_GRACE_S = 0.5
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")


class Rank:
    def __init__(self, target: Target, env: Mapping[str, str]) -> None:
        self.socket, theirs = socket.socketpair()
        with theirs:
            command = [
                str(target.python),
                str(PACKAGE / "worker" / "boot.py"),
                str(theirs.fileno()),
            ]
            cwd = target.checkout.working_folder() if target.checkout else None
            self.process = children.start(command, env=env, cwd=cwd, pass_fds=[theirs.fileno()])
        self._received = bytearray()
        self._log = b""
        self._reader = threading.Thread(target=self._keep_log, daemon=True)
        self._reader.start()

    def send(self, op: str, args: Mapping[str, Any]) -> None:
        request = json.dumps({"protocol": PROTOCOL, "op": op, "args": args})
        with contextlib.suppress(OSError):  # A dead worker is noticed when its reply is due.
            self.socket.sendall(request.encode() + b"\n")

    def read(self) -> dict[str, Any] | None:
        """The reply, once all of it has come. Raises EOFError if it never will."""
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
        """Kill it, and give the end of its log."""
        children.end(self.process)
        self.socket.close()
        self._reader.join(_LOG_GRACE_S)
        return _COLOUR_CODE.sub("", self._log.decode(errors="replace"))

    def _keep_log(self) -> None:
        assert self.process.stdout
        with self.process.stdout as output:
            while chunk := output.read1(2**16):  # type: ignore[attr-defined]
                self._log = (self._log + chunk)[-LOG_BYTES:]
