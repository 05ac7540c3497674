import types
from dataclasses import dataclass, field

import pynvml
import pytest

from speedstats.core import gpus


@dataclass
class Card:
    """NVML's answers for one GPU. They are written from its manual, and not from a real card."""

    UUID: str
    Name: str = "NVIDIA H100 80GB HBM3"
    CudaComputeCapability: tuple = (9, 0)
    ComputeMode: int = pynvml.NVML_COMPUTEMODE_DEFAULT
    ClockInfo: int = 1980
    DefaultApplicationsClock: int | None = 1980
    CurrentClocksThrottleReasons: int = 0
    MigMode: list | None = None
    ComputeRunningProcesses: list = field(default_factory=list)
    UtilizationRates: object = field(default_factory=pynvml.c_nvmlUtilization_t)
    MemoryInfo: object = field(default_factory=lambda: pynvml.c_nvmlMemory_t(total=80 * 2**30))

    def occupy(self, pid):
        self.UtilizationRates.gpu = 70
        self.ComputeRunningProcesses = [types.SimpleNamespace(pid=pid)]


@pytest.fixture
def cards(monkeypatch):
    """Only functions that the real package has can be replaced, so their names are checked."""
    found = [Card("GPU-aaaa"), Card("GPU-bbbb")]

    def answering(name):
        def answer(card, *_):
            if getattr(card, name) is None:
                raise pynvml.NVMLError(pynvml.NVML_ERROR_NOT_SUPPORTED)
            return getattr(card, name)

        return answer

    for name in vars(found[0]):
        monkeypatch.setattr(pynvml, f"nvmlDeviceGet{name}", answering(name))
    monkeypatch.setattr(pynvml, "nvmlDeviceGetCount", found.__len__)
    monkeypatch.setattr(pynvml, "nvmlDeviceGetHandleByIndex", found.__getitem__)
    monkeypatch.setattr(pynvml, "nvmlSystemGetDriverVersion", lambda: "580.65.06")
    monkeypatch.setattr(gpus, "_library", lambda: pynvml)
    for name in ("CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER"):
        monkeypatch.delenv(name, raising=False)
    return found
