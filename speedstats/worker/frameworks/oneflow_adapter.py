"""The adapter for OneFlow."""

from __future__ import annotations

import os
import socket
import sys
import time
from typing import Any, Callable

from ..case_view import CaseView
from ..refusals import Unsupported
from ..subjects.slots import decoded
from .torch_like import Function, TorchLikeAdapter

_MOST_WAIT_S = 10


class _AfterFirstRank:
    """Hold up `import oneflow` until rank 0 listens. A rank that is too early sleeps for 10 s."""

    def find_spec(self, fullname: str, path: Any = None, target: Any = None) -> None:
        if fullname != "oneflow":
            return
        address = os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"])
        deadline = time.monotonic() + _MOST_WAIT_S
        while time.monotonic() < deadline:
            with socket.socket() as probe:
                if probe.connect_ex(address) == 0:
                    return
            time.sleep(0.02)


class OneFlowAdapter(TorchLikeAdapter):
    stands_in_for = ("torch",)
    executions = ("eager", "graph")
    drops_gradients_under_ddp = False  # It would go on adding to the old ones.

    @classmethod
    def before_import(cls) -> None:
        if int(os.environ["LOCAL_RANK"]):
            sys.meta_path.insert(0, _AfterFirstRank())

    def commit(self) -> str | None:
        return getattr(self.framework, "__git_commit__", None)

    def devices(self) -> dict[str, list[str]]:
        # Asking for a GPU's name would open a context on it, and abort the process if that fails.
        return {"cuda": ["CUDA device"] * self.framework.cuda.device_count()}

    def select(self, device: str) -> None:
        if device == "cuda":
            self.framework.cuda.set_device(self.rank)

    def waiter(self, device: str) -> Callable[[], None]:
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

    def distribute(
        self, module: Any, device: str, broadcast_buffers: bool, has_unused: bool
    ) -> Any:
        # Broadcasting an empty list of buffers is an error in OneFlow.
        has_buffers = any(True for _ in module.buffers())
        return self.framework.nn.parallel.DistributedDataParallel(
            module, broadcast_buffers=broadcast_buffers and has_buffers
        )

    def require_execution(self, execution: str, is_distributed: bool) -> None:
        super().require_execution(execution, is_distributed)
        if execution == "graph" and is_distributed:
            raise Unsupported("nn.Graph does not run under DistributedDataParallel.")

    def require_dtype(self, case: CaseView, execution: str) -> None:
        super().require_dtype(case, execution)
        dtype, device = case.dtype, case.device
        if dtype in ("float16", "bfloat16") and self.world_size > 1 and case.mode == "training":
            raise Unsupported("OneFlow's DistributedDataParallel takes only float32 parameters.")
        # A missing kernel can abort the process, so this is not left to be found out.
        if dtype != "float32" and device == "cpu":
            raise Unsupported(f"OneFlow has no {dtype} kernels on the CPU.")
        if dtype.startswith("amp") and execution == "graph":
            raise Unsupported("nn.Graph does not run under autocast.")

    def make_step(
        self, module: Any, loss: Function, optimizer: Any, execution: str, **options: Any
    ) -> Function:
        if execution != "graph":
            return super().make_step(module, loss, optimizer, execution, **options)

        # An earlier graph leaves symbolic gradients behind, which this one could not add to.
        for parameter in module.parameters():
            parameter.grad = None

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

    def to_vector(self, tensor: Any) -> Any:
        return self._to_array(tensor).astype("float32").reshape(-1)

    def to_bytes(self, tensor: Any) -> bytes:
        array = self._to_array(tensor)
        if tensor.dtype == self.framework.bfloat16:  # NumPy gets it widened to float32.
            array = (array.reshape(-1).view("uint32") >> 16).astype("uint16")
        return bytes(array.tobytes())

    def _to_array(self, tensor: Any) -> Any:
        # Under DDP a gradient is a view into a bucket, and detach() forgets where in it.
        with self.framework.no_grad():
            return tensor.clone().numpy()

    def fill_from_bytes(self, tensor: Any, data: bytearray, dtype: str) -> None:
        array = decoded(data, dtype).reshape(tuple(tensor.shape))
        tensor.copy_(self.framework.tensor(array).to(tensor.device, tensor.dtype))

    def save_globals(self) -> Callable[[], None]:
        flow = self.framework
        grad = flow.is_grad_enabled()

        def restore() -> None:
            flow.set_grad_enabled(grad)

        return restore

    def release(self, device: str) -> None:
        if device == "cuda":
            self.framework.cuda.empty_cache()
