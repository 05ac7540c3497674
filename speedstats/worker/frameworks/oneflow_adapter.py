"""OneFlow."""

from __future__ import annotations

import importlib
from typing import Any, Callable

from ..refusals import Unsupported
from .adapter import Adapter, Step, device_names, nvidia_driver


class OneFlowAdapter(Adapter):
    executions = ("eager", "graph")

    def describe(self) -> dict[str, Any]:
        return {
            "commit": getattr(self.framework, "__git_commit__", None),
            "driver": nvidia_driver(),
            "devices": {"cuda": device_names(self.framework.cuda)},
        }

    def select(self, device: str) -> None:
        if device == "cuda":
            self.framework.cuda.set_device(self.rank)

    def syncer(self, device: str) -> Callable[[], None]:
        # OneFlow queues work on the CPU too: reading the loss returns long before the step ends.
        drain: Callable[[], None] = self.framework._oneflow_internal.eager.Sync
        if device == "cpu":
            return drain

        def sync() -> None:
            drain()
            self.framework.cuda.synchronize()

        return sync

    def barrier(self) -> None:
        self.framework.comm.barrier()

    def distribute(self, module: Any, device: str, broadcast_buffers: bool) -> Any:
        # Broadcasting an empty list of buffers is an error in OneFlow.
        has_buffers = any(True for _ in module.buffers())
        return self.framework.nn.parallel.DistributedDataParallel(
            module, broadcast_buffers=broadcast_buffers and has_buffers
        )

    def require_execution(self, execution: str, is_distributed: bool) -> None:
        super().require_execution(execution, is_distributed)
        if execution == "graph" and is_distributed:
            raise Unsupported("nn.Graph does not run under DistributedDataParallel.")

    def make_step(self, module: Any, loss: Step, optimizer: Any, execution: str) -> Step:
        if execution != "graph":
            return super().make_step(module, loss, optimizer, execution)

        class StepGraph(self.framework.nn.Graph):  # type: ignore[name-defined,misc]
            def __init__(self) -> None:
                super().__init__()
                self.module = module
                if optimizer is not None:
                    self.add_optimizer(optimizer)

            def build(self, *args: Any, **kwargs: Any) -> Any:
                outputs = self.module(*args, **kwargs)
                if optimizer is not None:
                    loss(outputs).backward()
                return outputs

        return StepGraph()

    def to_bytes(self, tensor: Any) -> bytes:
        return bytes(tensor.detach().numpy().tobytes())

    def fill_from_bytes(self, tensor: Any, data: bytearray) -> None:
        numpy = importlib.import_module("numpy")
        dtype = self.framework.convert_oneflow_dtype_to_numpy_dtype(tensor.dtype)
        array = numpy.frombuffer(data, dtype=dtype).reshape(tuple(tensor.shape))
        tensor.copy_(self.framework.tensor(array, dtype=tensor.dtype, device=tensor.device))

    def global_state(self) -> Callable[[], None]:
        flow = self.framework
        grad = flow.is_grad_enabled()

        def restore() -> None:
            flow.set_grad_enabled(grad)

        return restore

    def release(self, device: str) -> None:
        if device == "cuda":
            self.framework.cuda.empty_cache()
