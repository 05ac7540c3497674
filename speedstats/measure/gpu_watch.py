"""What the GPUs did during a trial, besides the work: other programs, throttling and memory."""

import statistics
import time
from collections.abc import Sequence
from dataclasses import replace

from speedstats.core.gpus import Gpu
from speedstats.method.constants import METHOD
from speedstats.results.records import Trial

_PAUSE_S, _LOOKS = 0.1, 4
_FADING_LOOKS = 11
"""NVML's utilisation covers up to the last second, in which the sides themselves may have run."""
_FULL_SHARE = 0.9


def other_load(gpus: Sequence[Gpu]) -> float | None:
    """Return the share of the time that the busiest of them works. The workers must be stopped."""
    if not (known := [each for each in gpus if each.utilisation() is not None]):
        return None

    def look() -> float:
        time.sleep(_PAUSE_S)
        return max(each.utilisation() or 0 for each in known)

    for _ in range(_FADING_LOOKS):
        if look() < METHOD.device_taken:
            break
    return statistics.fmean(look() for _ in range(_LOOKS))


def is_nearly_full(gpus: Sequence[Gpu]) -> bool:
    memories = filter(None, (each.memory_bytes() for each in gpus))
    return any(used > _FULL_SHARE * total for used, total in memories)


class GpuWatch:
    def __init__(self, gpus: Sequence[Gpu]) -> None:
        """Without GPUs it does nothing. The workers must be stopped."""
        self._gpus, self._load = gpus, other_load(gpus)
        self._clocks: dict[str, list[int]] = {}
        self._throttled: dict[str, list[bool]] = {}

    def after_sample(self, role: str) -> None:
        if clocks := list(filter(None, (each.clock_mhz() for each in self._gpus))):
            self._clocks.setdefault(role, []).append(min(clocks))
            self._throttled.setdefault(role, []).append(any(g.is_throttled() for g in self._gpus))

    def end(self) -> None:
        if self._load is not None:
            self._load = max(self._load, other_load(self._gpus) or 0)

    def added_to(self, trial: Trial, role: str) -> Trial:
        """A trial's samples are the last that were taken."""
        if role not in self._clocks:
            return replace(trial, device_load=self._load)
        timed = slice(-len(trial.samples), None)
        return replace(
            trial,
            device_load=self._load,
            clock_mhz=statistics.median_low(self._clocks[role][timed]),
            throttled_share=statistics.fmean(self._throttled[role][timed]),
        )
