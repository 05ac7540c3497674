"""This machine: what it is, how many cores a run may use, and how busy they are."""

import contextlib
import functools
import math
import os
import platform
import re
from pathlib import Path

import psutil

from speedstats.results.records import Machine


def describe(accelerator: str | None) -> Machine:
    return Machine(
        host=platform.node() or "localhost",
        system=f"{platform.system()} {platform.release()} {platform.machine()}",
        cpu=_cpu_name(),
        cores=usable_cores(),
        memory_bytes=psutil.virtual_memory().total,
        accelerator=accelerator,
    )


@functools.cache
def usable_cores() -> int:
    """Count the cores within this process's affinity and a container's quota."""
    cores = len(allowed_cpus())
    quota = _text("/sys/fs/cgroup/cpu.max") or " ".join(
        _text(f"/sys/fs/cgroup/cpu/cpu.cfs_{name}_us") for name in ("quota", "period")
    )
    if limit := re.fullmatch(r"(\d+) (\d+)", quota):
        return max(min(cores, math.floor(int(limit[1]) / int(limit[2]))), 1)
    return cores


@functools.cache
def allowed_cpus() -> tuple[int, ...]:
    if hasattr(os, "sched_getaffinity"):
        return tuple(sorted(os.sched_getaffinity(0)))
    return tuple(range(os.cpu_count() or 1))


def busy_s() -> float:
    """Return all programs' CPU seconds so far on the allowed cores, with the host's steal time."""
    total = 0.0
    for cpu, times in enumerate(psutil.cpu_times(percpu=True)):
        if cpu in allowed_cpus():
            total += times.user + times.nice + times.system + getattr(times, "steal", 0)
    return total


def _cpu_name() -> str:
    named = re.search(r"^model name\s*: (.+)$", _text("/proc/cpuinfo"), re.MULTILINE)
    return named[1] if named else platform.processor() or platform.machine()


def _text(path: str) -> str:
    with contextlib.suppress(OSError):
        return Path(path).read_text(errors="replace").strip()
    return ""
