"""Reading the totals of PyTorch's profiler, which counts each kernel under its operator too."""

from __future__ import annotations

from typing import Any, Iterable

_WAITING = ("Synchronize", "Memcpy", "Command Buffer Full", "Activity Buffer Request")
"""The host spends these calls on waiting for work that is already counted."""


def operator_seconds(totals: Iterable[Any], is_on_device: bool) -> dict[str, float]:
    """On an accelerator, an operator's time on the host and that of its kernels are apart."""
    found = {}
    for each in (each for each in totals if _is_on_host(each)):
        if not is_on_device:
            found[each.key] = each.self_cpu_time_total / 1e6
        elif not any(word in each.key for word in _WAITING):
            found[f"{each.key} on the host"] = each.self_cpu_time_total / 1e6
            found[f"{each.key} on the device"] = _device_us(each) / 1e6
    return {name: seconds for name, seconds in found.items() if seconds}


def kernel_seconds(totals: Iterable[Any]) -> float:
    """NCCL's kernels are left out, since they run beside the others and wait for other ranks."""
    on_device = (each for each in totals if not _is_on_host(each))
    kernels = (each for each in on_device if not getattr(each, "is_user_annotation", False))
    return sum(_device_us(each) for each in kernels if not each.key.startswith("nccl")) / 1e6


def _is_on_host(total: Any) -> bool:
    return str(total.device_type).endswith("CPU")


def _device_us(total: Any) -> float:
    is_recent = hasattr(total, "self_device_time_total")
    return float(total.self_device_time_total if is_recent else total.self_cuda_time_total)
