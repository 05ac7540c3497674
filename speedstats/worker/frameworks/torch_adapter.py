"""The adapter for PyTorch. It uses no NumPy, which a PyTorch environment may lack."""

from __future__ import annotations

import contextlib
import ctypes
import datetime
import functools
import importlib
import os
import sys
from typing import Any, Callable, Iterator

from ..case_view import CaseView
from ..protocol import BETWEEN_OPERATORS
from ..refusals import Unsupported
from ..subjects.modules.tensors import map_tensors
from . import torch_globals, torch_profile
from .torch_like import TorchLikeAdapter

DDP_BACKENDS = {"cpu": "gloo", "cuda": "nccl", "xpu": "xccl"}
_COLLECTIVE_TIMEOUT = datetime.timedelta(days=1)
"""A side is suspended while the other one runs, and must not be taken for dead meanwhile."""


class TorchAdapter(TorchLikeAdapter):
    stands_in_for = ("oneflow",)
    must_be_told_of_unused = True

    def __init__(self, framework: Any) -> None:
        super().__init__(framework)
        self.executions = ("eager", "compile") if hasattr(framework, "compile") else ("eager",)
        self._gpus: int | None = None

    def commit(self) -> str | None:
        return getattr(self.framework.version, "git_version", None)

    def devices(self) -> dict[str, list[str]]:
        torch = self.framework
        mps = getattr(torch.backends, "mps", None)
        return {
            "cuda": _device_names(torch.cuda),
            "xpu": _device_names(getattr(torch, "xpu", None)),
            "mps": ["Apple GPU"] if mps is not None and mps.is_available() else [],
        }

    def libraries(self) -> dict[str, str]:
        torch, found = self.framework, {}
        for name, version in (
            ("CUDA", lambda: torch.version.cuda),
            ("ROCm", lambda: torch.version.hip),
            ("cuDNN", lambda: torch.backends.cudnn.version()),
            ("NCCL", lambda: ".".join(map(str, torch.cuda.nccl.version()))),
        ):
            with contextlib.suppress(Exception):  # A build has only some of them.
                found[name] = str(version() or "")
        return {name: version for name, version in found.items() if version}

    def select(self, device: str) -> None:
        if device in ("cuda", "xpu"):
            getattr(self.framework, device).set_device(self.rank)

    def waiter(self, device: str) -> Callable[[], None]:
        """Wait for every GPU that is in use, whichever device the case names."""
        torch = self.framework
        waits = [functools.partial(torch.cuda.synchronize, i) for i in self._with_context()]
        if device == "xpu":
            waits += [
                functools.partial(torch.xpu.synchronize, i) for i in self.used_devices(device)
            ]
        if device != "cpu" and not waits:
            waits = [getattr(torch, device).synchronize]

        def wait() -> None:
            for each in waits:
                each()

        return wait

    def barrier(self) -> None:
        self.framework.distributed.barrier()

    def distribute(
        self, module: Any, device: str, broadcast_buffers: bool, has_unused: bool
    ) -> Any:
        distributed = importlib.import_module("torch.distributed")
        if device not in DDP_BACKENDS or not distributed.is_available():
            raise Unsupported(f"This PyTorch has no DistributedDataParallel on {device}.")
        if not distributed.is_initialized():
            # Ranks meet in a file, because the TCP store listens on every interface.
            distributed.init_process_group(
                DDP_BACKENDS[device],
                init_method="file://" + os.environ["SPEEDSTATS_RENDEZVOUS"],
                rank=self.rank,
                world_size=self.world_size,
                timeout=_COLLECTIVE_TIMEOUT,
            )
        return self.framework.nn.parallel.DistributedDataParallel(
            module,
            device_ids=None if device == "cpu" else [self.rank],
            broadcast_buffers=broadcast_buffers,
            find_unused_parameters=has_unused,
        )

    def prepare(self, module: Any, execution: str, compile_mode: str | None) -> Any:
        if execution != "compile":
            return module
        return self.framework.compile(module, mode=compile_mode)

    def profile(
        self, step: Callable[[], object], count: int, device: str, trace: str | None
    ) -> dict[str, float]:
        recording = self._recorded(step, count, device)
        if trace:
            recording.export_chrome_trace(trace)
        found = torch_profile.operator_seconds(recording.key_averages(), device in ("cuda", "xpu"))
        return {name: seconds / count for name, seconds in found.items()}

    def kernel_seconds(self, step: Callable[[], object], count: int, device: str) -> float | None:
        totals = self._recorded(step, count, device).key_averages()
        return torch_profile.kernel_seconds(totals) / count or None

    def _recorded(self, step: Callable[[], object], count: int, device: str) -> Any:
        profiler = importlib.import_module("torch.profiler")
        on_device = getattr(profiler.ProfilerActivity, device.upper(), None)
        activities = {profiler.ProfilerActivity.CPU, on_device} - {None}
        with profiler.profile(activities=list(activities)) as recording:
            for _ in range(count):
                with profiler.record_function(BETWEEN_OPERATORS):
                    step()
            self.waiter(device)()
        return recording

    def to_vector(self, tensor: Any) -> Any:
        dense = tensor.detach().to_dense() if tensor.is_sparse else tensor.detach()
        real = self.framework.view_as_real(dense) if dense.is_complex() else dense
        return real.to("cpu", self.framework.float32, copy=True).reshape(-1)

    def to_bytes(self, tensor: Any) -> bytes:
        dense = tensor.detach().cpu().contiguous()
        return ctypes.string_at(dense.data_ptr(), dense.numel() * dense.element_size())

    def fill_from_bytes(self, tensor: Any, data: bytearray, dtype: str) -> None:
        source = self.framework.frombuffer(data, dtype=getattr(self.framework, dtype))
        tensor.copy_(source.reshape(tensor.shape))

    def save_globals(self) -> Callable[[], None]:
        return torch_globals.saved(self.framework)

    @contextlib.contextmanager
    def without_tf32(self) -> Iterator[None]:
        restore = self.save_globals()
        torch_globals.turn_off_tf32(self.framework)
        yield
        restore()

    def tune(self, module: Any, inputs: Any, case: CaseView) -> tuple[Any, Any]:
        if "cudnn_benchmark" in case:
            self.framework.backends.cudnn.benchmark = bool(case.cudnn_benchmark)
        if not case.get("channels_last"):
            return module, inputs
        layout = {"memory_format": self.framework.channels_last}
        inputs = map_tensors(inputs, lambda each: each.to(**layout) if each.dim() == 4 else each)
        return module.to(**layout), inputs

    def gradient_scaler(self, device: str) -> Any:
        amp = self.framework.amp
        is_recent = hasattr(amp, "GradScaler")
        return amp.GradScaler(device) if is_recent else self.framework.cuda.amp.GradScaler()

    def used_devices(self, device: str) -> list[int]:
        if device == "cuda":
            return self._with_context()
        backend = getattr(self.framework, device)
        if device == "mps":
            return [0] if backend.current_allocated_memory() else []
        return [index for index in range(backend.device_count()) if backend.memory_reserved(index)]

    def _with_context(self) -> list[int]:
        """A context also shows the work of CuPy and the like, whose memory PyTorch does not see."""
        if self._gpus is None:
            self._gpus = int(self.framework.cuda.device_count())
        return [i for i in range(self._gpus) if self.framework._C._cuda_hasPrimaryContext(i)]

    def allocation_retries(self, device: str) -> int:
        statistics = self.framework.cuda.memory_stats() if device == "cuda" else {}
        return int(statistics.get("num_alloc_retries", 0))

    def peak_device_bytes(self, device: str) -> int | None:
        if device == "mps":  # It keeps no peak, but its cache holds all that it has had.
            return int(self.framework.mps.driver_allocated_memory())
        return super().peak_device_bytes(device)

    def release(self, device: str) -> None:
        # Left alone, the compiler would give the next batch size dynamic shapes.
        if "torch._dynamo" in sys.modules:
            sys.modules["torch._dynamo"].reset()
        if device != "cpu":
            getattr(self.framework, device).empty_cache()
        if device == "cuda":
            self.framework.cuda.reset_accumulated_memory_stats()


def _device_names(backend: Any) -> list[str]:
    if backend is None or not backend.is_available():
        return []
    return [str(backend.get_device_name(index)) for index in range(backend.device_count())]
