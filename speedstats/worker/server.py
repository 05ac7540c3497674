"""The loop that reads requests from the harness and writes the session's replies."""

from __future__ import annotations

import contextlib
import faulthandler
import json
import os
import signal
import socket
import sys
import traceback
from typing import Any

from . import memory, protocol
from .protocol import Failure
from .refusals import Refusal
from .session import Session

MAX_MESSAGE_CHARS = 2000


def serve(descriptor: int, gc_threshold: int) -> None:
    faulthandler.enable()
    # The harness sends this signal before it ends a hung worker, to log where the worker hangs.
    faulthandler.register(signal.SIGUSR2, all_threads=False)
    os.set_inheritable(descriptor, False)
    memory.volunteer_for_killing()
    with socket.socket(fileno=descriptor).makefile("rwb") as pipe:
        _Server(pipe, gc_threshold).serve(until=())


class _Server:
    def __init__(self, pipe: Any, gc_threshold: int) -> None:
        self._pipe = pipe
        self._session = Session(gc_threshold, self._suspend)

    def serve(self, until: tuple[type, ...]) -> None:
        """Answer requests. Return at the first of those types, which is left unanswered."""
        for line in self._pipe:
            message = json.loads(line)
            request = getattr(protocol, message["op"])(**message["args"])
            if isinstance(request, until):
                return
            self._send(_answer(self._session, request))
        # A framework's own shutdown takes seconds, and can wait for ranks that are gone.
        os._exit(0)

    def _suspend(self, reply: object, until: tuple[type, ...]) -> None:
        self._send({"value": reply})
        self.serve(until)

    def _send(self, reply: dict[str, Any]) -> None:
        _flush_output()
        self._pipe.write(json.dumps(reply, default=vars).encode() + b"\n")
        self._pipe.flush()


def _answer(session: Session, request: protocol.Request[Any]) -> dict[str, Any]:
    try:
        return {"value": session.answer(request)}
    except Refusal as refusal:
        return {"failure": Failure(refusal.status, str(refusal)[:MAX_MESSAGE_CHARS])}
    except BaseException as error:  # A workload may call sys.exit().
        traceback.print_exc()
        message = f"{type(error).__name__}: {error}".strip()
        status = "unsupported" if session.is_unsupported(error) else "error"
        return {"failure": Failure(status, message[:MAX_MESSAGE_CHARS])}


def _flush_output() -> None:
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(Exception):  # A workload may have closed or replaced it.
            stream.flush()
