"""Which cores a worker runs on."""

from __future__ import annotations

import contextlib
import ctypes
import os
from typing import Iterator

_ALLOWED = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []


def take_share(rank: int, world_size: int, most: int | None = None) -> None:
    """Give a rank that computes on the CPU cores of its own, and no more than `most` of them.

    Left to the scheduler, two OneFlow ranks often share one core while their waiting threads spin
    on the other, and a step then takes twice as long.
    """
    share = len(_ALLOWED) // world_size
    if not share or (world_size == 1 and (most or share) >= share):
        return
    # Sorting by physical core keeps two ranks off the two hardware threads of one core.
    cores = sorted(_ALLOWED, key=_first_sibling)[rank * share : (rank + 1) * share]
    cores = sorted(cores, key=lambda core: core != _first_sibling(core))[:most]
    for thread in os.listdir("/proc/self/task"):
        with contextlib.suppress(OSError):  # It may just have ended.
            os.sched_setaffinity(int(thread), cores)


def current_core() -> int | None:
    return int(ctypes.CDLL(None).sched_getcpu()) if _ALLOWED else None


def move_to(core: int) -> None:
    """Put this thread on that core, and leave it free to move on.

    A process tends to wake where it last ran, and cores differ in speed from second to second.
    Sides that kept to a core each were four times as noisy as sides that shared one.
    """
    allowed = os.sched_getaffinity(0)
    if core in allowed:
        with contextlib.suppress(OSError):
            os.sched_setaffinity(0, {core})
            os.sched_setaffinity(0, allowed)


@contextlib.contextmanager
def pinned(core: int) -> Iterator[None]:
    """Keep this thread on that core."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {core})
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def can_pin() -> bool:
    """Tell whether pinning works. A sandbox may lack it, or refuse it."""
    try:
        os.sched_setaffinity(0, os.sched_getaffinity(0))
    except (AttributeError, OSError):
        return False
    return True


def _first_sibling(cpu: int) -> int:
    try:
        with open(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list") as file:
            return int(file.read().replace("-", ",").split(",")[0])
    except (OSError, ValueError):
        return cpu
