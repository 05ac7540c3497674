"""Part of the steady allocator, for glibc only."""

import ctypes
import resource

MOST_BYTES = 192 * 2**20


def touch_ahead() -> None:
    """Fault in some free heap now.

    A heap that never shrinks still creeps upward as it fragments, and each step that reaches new
    pages is a spike. On a small network these were half of all the noise within a trial.
    """
    size = min(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 // 4, MOST_BYTES)
    libc = ctypes.CDLL(None)
    libc.malloc.restype = ctypes.c_void_p
    block = libc.malloc(ctypes.c_size_t(size))
    if block:
        ctypes.memset(block, 0, size)
        libc.free(ctypes.c_void_p(block))
