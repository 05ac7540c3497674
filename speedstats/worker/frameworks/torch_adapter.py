"""The adapter for PyTorch. It uses no NumPy, which a PyTorch environment may lack."""

from __future__ import annotations

import ctypes
import importlib
import os
import sys
from typing import Any, Callable

from ..protocol import BETWEEN_OPERATORS
from ..refusals import Unsupported
from .torch_like import TorchLikeAdapter, device_names

DDP_BACKENDS = {"cpu": "gloo", "cuda": "nccl", "xpu": "xccl"}


class TorchAdapter(TorchLikeAdapter):
    stands_in_for = ("oneflow",)
    must_be_told_of_unused = True

    def __init__(self, framework: Any) -> None:
        super().__init__(framework)
        self.executions = ("eager", "compile") if hasattr(framework, "compile") else ("eager",)

    def commit(self) -> str | None:
        return getattr(self.framework.version, "git_version", None)

    def devices(self) -> dict[str, list[str]]:
        torch = self.framework
        mps = getattr(torch.backends, "mps", None)
        return {
            "cuda": device_names(torch.cuda),
            "xpu": device_names(getattr(torch, "xpu", None)),
            "mps": ["Apple GPU"] if mps is not None and mps.is_available() else [],
        }

    def select(self, device: str) -> None:
        if device in ("cuda", "xpu"):
            getattr(self.framework, device).set_device(self.rank)

    def waiter(self, device: str) -> Callable[[], None]:
        if device == "cpu":
            return lambda: None
        synchronize: Callable[[], None] = getattr(self.framework, device).synchronize
        return synchronize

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
        profiler = importlib.import_module("torch.profiler")
        on_device = getattr(profiler.ProfilerActivity, device.upper(), None)
        activities = {profiler.ProfilerActivity.CPU, on_device} - {None}
        with profiler.profile(activities=list(activities)) as recording:
            for _ in range(count):
                with profiler.record_function(BETWEEN_OPERATORS):
                    step()
            self.waiter(device)()
        if trace:
            recording.export_chrome_trace(trace)
        return {
            each.key: max(each.self_cpu_time_total, getattr(each, "self_device_time_total", 0))
            / (1e6 * count)
            for each in recording.key_averages()
        }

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
        torch = self.framework
        cudnn = torch.backends.cudnn
        threads, dtype, grad = (
            torch.get_num_threads(),
            torch.get_default_dtype(),
            torch.is_grad_enabled(),
        )
        deterministic, benchmark = torch.are_deterministic_algorithms_enabled(), cudnn.benchmark

        def restore() -> None:
            if torch.get_num_threads() != threads:
                torch.set_num_threads(threads)
            if torch.are_deterministic_algorithms_enabled() != deterministic:
                torch.use_deterministic_algorithms(deterministic)
            torch.set_default_dtype(dtype)
            torch.set_grad_enabled(grad)
            cudnn.benchmark = benchmark

        return restore

    def release(self, device: str) -> None:
        # Left alone, the compiler would give the next batch size dynamic shapes.
        if "torch._dynamo" in sys.modules:
            sys.modules["torch._dynamo"].reset()
        if device != "cpu":
            getattr(self.framework, device).empty_cache()
