"""The timed loop, and what the process did meanwhile."""

from __future__ import annotations

import itertools
import os
import resource
import time
from typing import Any, Callable

from . import affinity

_SCHEDULER_STATISTICS = "/proc/thread-self/schedstat"
_CAN_SHARE = affinity.can_pin() and os.access(_SCHEDULER_STATISTICS, os.R_OK)
_CLOCK_READING_S = 1e-4
"""Clocks that are read one after another differ by less than this."""
_MOST_COMPANY = 3
"""A side keeps the other company for at most this many times what its own samples took."""


def time_steps(step: Callable[[], object], count: int, sync: Callable[[], None]) -> float:
    """Return the seconds that `count` steps take, from an idle device to an idle device."""
    steps = itertools.repeat(None, count)
    sync()
    start = time.perf_counter()
    for _ in steps:
        step()
    sync()
    return time.perf_counter() - start


def sample(
    step: Callable[[], object],
    count: int,
    sync: Callable[[], None],
    slowdown: float,
    is_shared: bool = False,
) -> dict[str, Any]:
    """Time `count` steps. On a shared core, the time in which the other side ran is left out.

    A calibration adds a `slowdown`: that share of the time again, spent spinning.
    """
    before = _Usage()
    seconds = time_steps(step, count, sync)
    if slowdown:
        clock = time.thread_time if is_shared else time.perf_counter
        own_s = time.thread_time() - before.thread_s if is_shared else seconds
        started, until = time.perf_counter(), clock() + slowdown * own_s
        while clock() < until:
            pass
        seconds += time.perf_counter() - started
    after = _Usage()
    cpu_s, thread_s = after.cpu_s - before.cpu_s, after.thread_s - before.thread_s
    # Time that a host takes from a virtual machine is in no count either. It is told from waiting
    # by whether the thread ever gave up its core.
    unaccounted_s = seconds - thread_s - (after.queued_s - before.queued_s)
    wait_s = max(unaccounted_s, 0) if after.sleeps > before.sleeps else 0
    return {
        "seconds": thread_s + wait_s if is_shared else seconds,
        "cpu_s": cpu_s,
        "helper_s": max(cpu_s - thread_s - _CLOCK_READING_S, 0),
        "wait_s": wait_s if _CAN_SHARE else None,
        "page_faults": after.page_faults - before.page_faults,
    }


def keep_company(step: Callable[[], object], own: str, other: str, taken_s: float) -> None:
    """Go on stepping, untimed, so that the slower side does not get the core to itself.

    The limit ends this if the other side has died or hangs.
    """
    open(own, "w").close()
    until = time.monotonic() + _MOST_COMPANY * taken_s
    while not os.path.exists(other) and time.monotonic() < until:
        step()


class _Usage:
    """What this thread, this process and its finished children have used so far."""

    def __init__(self) -> None:
        self.queued_s, self.sleeps = 0.0, 0
        if _CAN_SHARE:
            with open(_SCHEDULER_STATISTICS, "rb") as file:
                self.queued_s = int(file.read().split()[1]) / 1e9
            self.sleeps = resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw
        own, children = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
        self.page_faults = sum(each.ru_minflt + each.ru_majflt for each in (own, children))
        self.cpu_s = time.process_time() + children.ru_utime + children.ru_stime
        self.thread_s = time.thread_time()
