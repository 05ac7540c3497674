"""Cores of its own for each rank that computes on the CPU.

Left to the scheduler, two OneFlow ranks often share one core while their waiting threads spin on
the other, and a step then takes twice as long.
"""

from __future__ import annotations

import contextlib
import os

_ALLOWED = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []


def take_share(rank: int, world_size: int) -> None:
    share = len(_ALLOWED) // world_size
    if world_size == 1 or not share:
        return
    # In order of physical core, so that no two ranks get one core's two hardware threads.
    cores = sorted(_ALLOWED, key=_first_sibling)[rank * share : (rank + 1) * share]
    for thread in os.listdir("/proc/self/task"):
        with contextlib.suppress(OSError):  # It may just have ended.
            os.sched_setaffinity(int(thread), cores)


def _first_sibling(cpu: int) -> int:
    try:
        with open(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list") as file:
            return int(file.read().replace("-", ",").split(",")[0])
    except (OSError, ValueError):
        return cpu
