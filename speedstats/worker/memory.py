"""Measuring and preparing this process's memory."""

from __future__ import annotations

import contextlib
import ctypes
import resource
import sys

_MOST_TOUCHED_BYTES = 192 * 2**20
_PAGE_BYTES = resource.getpagesize()


def peak_bytes() -> int:
    """Return the most memory that was ever resident."""
    # Linux's ru_maxrss starts from that of the process which started this one.
    with contextlib.suppress(OSError), open("/proc/self/status") as status:
        for line in status:
            if line.startswith("VmHWM:"):
                return int(line.split()[1]) * 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak * 1024


def volunteer_for_killing() -> None:
    """When memory runs out, the kernel should end a worker and spare all else on the machine."""
    with contextlib.suppress(OSError), open("/proc/self/oom_score_adj", "w") as file:
        file.write("1000")


def touch_heap() -> None:
    """Fault in some free heap now. This is part of the steady allocator, and needs glibc.

    A heap that never shrinks still creeps upward as it fragments, and each step that reaches new
    pages is a spike. On a small network these were half of all the noise within a trial.
    """
    size = min(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 // 4, _MOST_TOUCHED_BYTES)
    libc = ctypes.CDLL(None)
    libc.malloc.restype = ctypes.c_void_p
    block = libc.malloc(ctypes.c_size_t(size))
    if block:
        # One byte a page is enough, and is far quicker where the pages are there already.
        pages = memoryview((ctypes.c_char * size).from_address(block)).cast("B")[::_PAGE_BYTES]
        pages[:] = bytes(len(pages))
        libc.free(ctypes.c_void_p(block))
