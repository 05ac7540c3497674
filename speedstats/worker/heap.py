"""Part of the steady allocator, for glibc only."""

import ctypes
import resource

MOST_BYTES = 192 * 2**20
_PAGE_BYTES = resource.getpagesize()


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
        # One byte a page is enough, and is far quicker where the pages are there already.
        pages = memoryview((ctypes.c_char * size).from_address(block)).cast("B")[::_PAGE_BYTES]
        pages[:] = bytes(len(pages))
        libc.free(ctypes.c_void_p(block))
