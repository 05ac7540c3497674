"""The protocol: one JSON request a line, one JSON reply a line, on a socket of its own.

A request is `{"protocol": 1, "op": NAME, "args": {...}}`, where NAME is a method of `Session`.
A reply is `{"protocol": 1, "value": ...}` or `{"protocol": 1, "status": ..., "message": ...}`.
"""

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

from . import memory
from .refusals import Refusal
from .session import Session
from .subjects.modules import precision

PROTOCOL = 1
MAX_MESSAGE_CHARS = 2000


def serve(descriptor: int, gc_threshold: int) -> None:
    faulthandler.enable()
    faulthandler.register(signal.SIGUSR2, all_threads=False)  # Sent before a hung worker is ended.
    os.set_inheritable(descriptor, False)
    memory.volunteer_for_killing()
    session = Session(gc_threshold)
    with socket.socket(fileno=descriptor).makefile("rwb") as pipe:
        for line in pipe:
            reply = _answer(session, json.loads(line))
            _flush_output()
            pipe.write(json.dumps({"protocol": PROTOCOL, **reply}).encode() + b"\n")
            pipe.flush()
    # A framework's own shutdown takes seconds, and can wait for ranks that are gone.
    os._exit(0)


def _answer(session: Session, request: dict[str, Any]) -> dict[str, Any]:
    try:
        if request["protocol"] != PROTOCOL:
            raise RuntimeError(f"protocol {request['protocol']} was asked for, not {PROTOCOL}")
        return {"value": getattr(session, request["op"])(**request["args"])}
    except Refusal as refusal:
        return {"status": refusal.status, "message": str(refusal)}
    except BaseException as error:  # A workload may call sys.exit().
        traceback.print_exc()
        message = f"{type(error).__name__}: {error}".strip()
        status = "unsupported" if precision.lacks_kernel(error, session.dtype) else "error"
        return {"status": status, "message": message[:MAX_MESSAGE_CHARS]}


def _flush_output() -> None:
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(Exception):  # A workload may have closed or replaced it.
            stream.flush()
