"""Ending a side whose processes together hold more than they may.

A limit on address space is not usable, because a GPU driver reserves terabytes of it.
"""

import contextlib
import re
import signal
import subprocess
import threading
from collections.abc import Sequence
from pathlib import Path

import psutil

from speedstats.core import children
from speedstats.core.units import size_text

_POLL_S = 0.05


class MemoryCap:
    def __init__(self, ranks: Sequence["subprocess.Popen[bytes]"], limit_bytes: int | None) -> None:
        """Without a limit it does nothing."""
        self.is_exceeded = False
        self.message = f"It went over the --memory-limit of {size_text(limit_bytes or 0)}."
        self._ranks, self._limit_bytes = ranks, limit_bytes
        self._stopped = threading.Event()
        if limit_bytes:
            threading.Thread(target=self._watch, daemon=True).start()

    def check(self) -> bool:
        """Kill the ranks if they have exceeded the limit, and return whether they have."""
        if self._limit_bytes and sum(_held(rank.pid) for rank in self._ranks) > self._limit_bytes:
            self.is_exceeded = True
            for rank in self._ranks:
                children.signal_group(rank, signal.SIGKILL)
        return self.is_exceeded

    def stop(self) -> None:
        self._stopped.set()

    def _watch(self) -> None:
        while not self._stopped.wait(_POLL_S) and not self.check():
            pass


def _held(pid: int) -> int:
    """Add the children's own memory to the rank's peak, which no gap in polling can miss."""
    total = 0
    with contextlib.suppress(psutil.Error):
        rank = psutil.Process(pid)
        total = _peak(pid) or rank.memory_info().rss
        total += sum(child.memory_full_info().uss for child in rank.children(recursive=True))
    return total


def _peak(pid: int) -> int:
    with contextlib.suppress(OSError):
        status = Path(f"/proc/{pid}/status").read_text(errors="replace")
        if peak := re.search(r"^VmHWM:\s*(\d+)", status, re.MULTILINE):
            return int(peak[1]) * 1024
    return 0
