"""Other programs on this machine: how many cores they keep busy, and what they are called."""

import contextlib
import os
import time
from dataclasses import dataclass

import psutil

from speedstats.measure import machine

_WATCH_S = 0.25
_NAMED_CORES = 0.1
_MOST_NAMED = 3


@dataclass(frozen=True)
class Load:
    cores: float
    programs: tuple[str, ...]
    """The names of the busiest. Their arguments are left out, since those may hold secrets."""


def current_load() -> Load:
    """Watch the machine for a moment. The workers must be stopped."""
    before = _cpu_seconds()
    started, busy_s, own_s = time.monotonic(), machine.busy_s(), time.process_time()
    time.sleep(_WATCH_S)
    others_s = machine.busy_s() - busy_s - (time.process_time() - own_s)
    seconds = time.monotonic() - started
    used_s = {name: total - before.get(name, 0) for name, total in _cpu_seconds().items()}
    busiest = sorted(used_s, key=lambda name: -used_s[name])[:_MOST_NAMED]
    return Load(
        cores=max(others_s / seconds, 0),
        programs=tuple(name for name in busiest if used_s[name] > _NAMED_CORES * seconds),
    )


def _cpu_seconds() -> dict[str, float]:
    """Return each other process's CPU time so far, by its name."""
    found: dict[str, float] = {}
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            if process.pid != os.getpid():
                found[f"{process.name()} (process {process.pid})"] = sum(process.cpu_times()[:2])
    return found
