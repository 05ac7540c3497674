"""Letting the harness's sampling profiler read this process."""

import os
import sys

_PR_SET_PTRACER = 0x59616D61


def allow() -> None:
    """With Linux's Yama module, only an ancestor may read a process, or one that it has named.

    Naming the harness covers the harness's other children. Without Yama, the call has no effect.
    """
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_PTRACER, ctypes.c_ulong(os.getppid()), 0, 0, 0)
