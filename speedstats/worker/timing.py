"""The timed loop, and what the process did meanwhile."""

from __future__ import annotations

import contextlib
import itertools
import os
import resource
import time

from . import affinity
from .protocol import Time, TimedSample, TimeOnSharedCore
from .subjects.subject import Step, Subject, Wait

_SCHEDULER_STATISTICS = "/proc/thread-self/schedstat"
_CAN_SHARE = affinity.can_pin() and os.access(_SCHEDULER_STATISTICS, os.R_OK)
_CLOCK_READING_S = 1e-4
"""Clocks that are read one after another differ by less than this."""
_MOST_EXTRA_STEPPING = 3
"""The side that finishes first goes on for at most this many times what its samples took."""
_MOST_SETUP_S = 0.05
"""A sample of steps with a setup ends early once the setup has taken this long."""


def time_alone(subject: Subject, request: Time) -> TimedSample:
    step, wait = subject.next_step(), subject.waiter()
    if request.core is not None:
        affinity.move_to(request.core)
    if subject.is_synced:
        step = _followed_by(step, wait)
    sample = _sample(subject, step, request.steps, wait, request.slowdown, is_shared=False)
    subject.after_sample()
    return sample


def _followed_by(step: Step, wait: Wait) -> Step:
    def synced() -> None:
        step()
        wait()

    return synced


def time_on_shared_core(subject: Subject, request: TimeOnSharedCore) -> list[TimedSample]:
    step, wait = subject.next_step(), subject.waiter()
    with affinity.pinned(request.core):
        started = time.monotonic()
        samples = [
            _sample(subject, step, request.steps, wait, request.slowdown, is_shared=True)
            for _ in range(request.samples)
        ]
        # Untimed steps follow, so that the slower side does not get the core to itself. The limit
        # ends them if the other side has died or hangs.
        open(request.own_flag, "w").close()
        until = time.monotonic() + _MOST_EXTRA_STEPPING * (time.monotonic() - started)
        while not os.path.exists(request.other_flag) and time.monotonic() < until:
            run_untimed(subject, step)
    return samples


def run_untimed(subject: Subject, step: Step) -> None:
    with subject.set_up_step() if subject.has_setup else contextlib.nullcontext(step) as own:
        own()


def time_empty_step(subject: Subject, count: int) -> float | None:
    empty, wait = subject.empty_step(), subject.waiter()
    return min(time_steps(empty, count, wait) for _ in range(3)) / count if empty else None


def time_steps(step: Step, count: int, wait: Wait) -> float:
    """Return the seconds that `count` steps take, from an idle device to an idle device."""
    steps = itertools.repeat(None, count)
    wait()
    start = time.perf_counter()
    for _ in steps:
        step()
    wait()
    return time.perf_counter() - start


def _sample(
    subject: Subject, step: Step, count: int, wait: Wait, slowdown: float, *, is_shared: bool
) -> TimedSample:
    """Time `count` steps. On a shared core, the time in which the other side ran is left out."""
    clock = time.thread_time if is_shared else time.perf_counter
    step = subject.metrics.start_sample(step, clock)
    before = _Usage()
    if subject.has_setup:
        started = time.perf_counter()
        mean_s = _time_steps_with_setup(subject, count, wait, is_shared)
        seconds = time.perf_counter() - started
    else:
        seconds = time_steps(step, count, wait)
    if slowdown:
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
    own_s = thread_s + wait_s if is_shared else seconds
    # Steps with a setup are taken to have used the machine as their setup did.
    share = count * mean_s / own_s if subject.has_setup else 1
    return TimedSample(
        seconds=share * own_s,
        cpu_s=share * cpu_s,
        helper_s=share * max(cpu_s - thread_s - _CLOCK_READING_S, 0),
        wait_s=share * wait_s if _CAN_SHARE else None,
        page_faults=after.page_faults - before.page_faults,
        core=affinity.current_core(),
        series=subject.metrics.end_sample(count),
        timed_share=share,
    )


def _time_steps_with_setup(subject: Subject, count: int, wait: Wait, is_shared: bool) -> float:
    """Return the mean time of steps that are timed one by one, without their setup."""
    total_s, done, started = 0.0, 0, time.perf_counter()
    while not done or (done < count and time.perf_counter() - started - total_s < _MOST_SETUP_S):
        with subject.set_up_step() as step:
            before_s = time.thread_time()
            seconds = time_steps(step, 1, wait)
            total_s += min(seconds, time.thread_time() - before_s) if is_shared else seconds
        done += 1
    return total_s / done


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
