"""The timed loop."""

from __future__ import annotations

import itertools
import resource
import time
from typing import Callable


def time_steps(
    step: Callable[[], object], count: int, sync: Callable[[], None], slowdown: float = 0
) -> float:
    """Seconds that `count` steps take, from an idle device to an idle device.

    A calibration adds a `slowdown`: that share of the time again, spent spinning.
    """
    steps = itertools.repeat(None, count)
    sync()
    start = time.perf_counter()
    for _ in steps:
        step()
    sync()
    end = time.perf_counter()
    until = end + slowdown * (end - start)
    while end < until:
        end = time.perf_counter()
    return end - start


def usage() -> tuple[float, int]:
    """CPU seconds and page faults so far, of this process and its finished children."""
    both = [resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
    return sum(u.ru_utime + u.ru_stime for u in both), sum(u.ru_minflt + u.ru_majflt for u in both)
