"""This machine's NVIDIA GPUs, as their driver's management library (NVML) sees them.

Asking NVML opens no context on a GPU. What a GPU or a container does not tell is left unknown.
"""

import contextlib
import functools
import itertools
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import psutil

KIND = "cuda"
"""The device that NVML watches."""
_POWER_CAP = 0x04
_HARD_SLOWDOWNS = 0x08 | 0x20 | 0x40 | 0x80
"""The hardware's slowdown, both thermal ones, and the power brake."""
_LEAST_CLOCK_SHARE = 0.75
_EXCLUSIVE_PROCESS = 3
_SM_CLOCK = 1


@dataclass(frozen=True)
class Gpu:
    index: int
    uuid: str
    name: str

    @property
    def is_exclusive(self) -> bool:
        """Tell whether only one process at a time may use it."""
        return bool(self._ask("ComputeMode") == _EXCLUSIVE_PROCESS)

    @property
    def description(self) -> str:
        capability = self._ask("CudaComputeCapability")
        return f"{self.name} (sm_{capability[0]}{capability[1]})" if capability else self.name

    def utilisation(self) -> float | None:
        """Return the share of the last second or less in which any program's kernel ran."""
        rates = self._ask("UtilizationRates")
        return rates.gpu / 100 if rates else None

    def clock_mhz(self) -> int | None:
        clock: int | None = self._ask("ClockInfo", _SM_CLOCK)
        return clock

    def is_throttled(self) -> bool:
        """Any busy GPU meets its power cap, so that counts only if the clock has fallen far."""
        reasons = self._ask("CurrentClocksThrottleReasons") or 0
        if reasons & _HARD_SLOWDOWNS or not reasons & _POWER_CAP:
            return bool(reasons & _HARD_SLOWDOWNS)
        usual_mhz = self._ask("DefaultApplicationsClock", _SM_CLOCK) or 0
        return (self.clock_mhz() or usual_mhz) < _LEAST_CLOCK_SHARE * usual_mhz

    def memory_bytes(self) -> tuple[int, int] | None:
        """Return what all programs use, and the total."""
        memory = self._ask("MemoryInfo")
        return (memory.used, memory.total) if memory else None

    def programs(self) -> list[str]:
        """Name the programs that hold a context on it, except for speedstats' own workers."""
        own = {child.pid for child in psutil.Process().children(recursive=True)}
        pids = [each.pid for each in self._ask("ComputeRunningProcesses") or ()]
        return [name_of_process(pid) for pid in pids if pid not in own]

    def _ask(self, what: str, *arguments: object) -> Any:
        return _answer(
            lambda nvml: getattr(nvml, f"nvmlDeviceGet{what}")(
                nvml.nvmlDeviceGetHandleByIndex(self.index), *arguments
            )
        )


def installed() -> list[Gpu]:
    def listed(nvml: Any) -> list[Gpu]:
        handles = map(nvml.nvmlDeviceGetHandleByIndex, range(nvml.nvmlDeviceGetCount()))
        return [
            Gpu(index, nvml.nvmlDeviceGetUUID(each), nvml.nvmlDeviceGetName(each))
            for index, each in enumerate(handles)
        ]

    return _answer(listed) or []


def visible() -> list[Gpu]:
    """List the GPUs that CUDA numbers 0, 1 and so on. Return none if that cannot be told.

    By default CUDA numbers unlike GPUs by their speed, and NVML by their place on the bus.
    """
    found, named = installed(), os.environ.get("CUDA_VISIBLE_DEVICES")
    is_in_order = len({each.name for each in found}) == 1
    is_in_order |= os.environ.get("CUDA_DEVICE_ORDER") == "PCI_BUS_ID"
    if any((each._ask("MigMode") or [0])[0] for each in found):
        return []  # CUDA then sees slices, of which NVML says next to nothing.
    if named is None:
        return found if is_in_order else []

    def lookup(word: str) -> Gpu | None:
        by_index = [each for each in found if is_in_order and word == str(each.index)]
        by_uuid = [each for each in found if word.startswith("GPU-") and each.uuid.startswith(word)]
        return next(iter(by_index or by_uuid), None)

    # CUDA ignores all that follows the first word that names no GPU.
    listed = itertools.takewhile(bool, (lookup(word.strip()) for word in named.split(",")))
    return list(filter(None, listed))


def driver_version() -> str | None:
    version: str | None = _answer(lambda nvml: nvml.nvmlSystemGetDriverVersion())
    return version


def name_of_process(pid: int) -> str:
    """Its arguments are left out, since those may hold secrets."""
    with contextlib.suppress(psutil.Error):
        process = psutil.Process(pid)
        return f"{process.name()} (process {pid} of {process.username()})"
    return f"process {pid}"


def _answer(ask: Callable[[Any], Any]) -> Any:
    if nvml := _library():
        with contextlib.suppress(nvml.NVMLError):
            return ask(nvml)
    return None


@functools.cache
def _library() -> Any:
    import pynvml

    with contextlib.suppress(pynvml.NVMLError):
        pynvml.nvmlInit()
        return pynvml
    return None
