"""What the worker needs of a framework, beyond the API that PyTorch and OneFlow share."""

from __future__ import annotations

import abc
import os
from typing import Any, Callable

from ..refusals import Unsupported

Step = Callable[..., Any]


class Adapter(abc.ABC):
    executions: tuple[str, ...]
    must_be_told_of_unused = False
    """Whether its DDP fails on a parameter that gets no gradient, unless told to look for one."""

    def __init__(self, framework: Any) -> None:
        self.framework = framework
        self.rank = int(os.environ["LOCAL_RANK"])
        self.world_size = int(os.environ["WORLD_SIZE"])

    @classmethod  # noqa: B027
    def before_import(cls) -> None:
        """Called once, before anything can have imported the framework."""

    @abc.abstractmethod
    def describe(self) -> dict[str, Any]:
        """`commit`, `driver`, and `devices`: the names of the devices of each kind."""

    @abc.abstractmethod
    def select(self, device: str) -> None:
        """Make this rank's device of that kind the current one."""

    @abc.abstractmethod
    def syncer(self, device: str) -> Callable[[], None]:
        """A function that returns once all queued work is done."""

    @abc.abstractmethod
    def barrier(self) -> None:
        """Wait for the other ranks. Only called after `distribute`."""

    @abc.abstractmethod
    def distribute(
        self, module: Any, device: str, broadcast_buffers: bool, has_unused: bool
    ) -> Any:
        """The module under DistributedDataParallel."""

    @abc.abstractmethod
    def to_vector(self, tensor: Any) -> Any:
        """A flat float32 copy that slices, reshapes and sums as a NumPy array does."""

    @abc.abstractmethod
    def to_bytes(self, tensor: Any) -> bytes: ...

    @abc.abstractmethod
    def fill_from_bytes(self, tensor: Any, data: bytearray) -> None:
        """The inverse of `to_bytes`, in place."""

    @abc.abstractmethod
    def global_state(self) -> Callable[[], None]:
        """A function that puts process-wide settings back to what they are now."""

    @abc.abstractmethod
    def release(self, device: str) -> None:
        """Drop what the framework has cached for the case that just ended."""

    def require_execution(self, execution: str, is_distributed: bool) -> None:
        if execution not in self.executions:
            raise Unsupported(f"This build has no {execution} execution.")

    def require_dtype(self, dtype: str, device: str, execution: str) -> None:
        if dtype.startswith("amp") and not hasattr(self.framework, "autocast"):
            raise Unsupported("This build has no autocast.")

    def peak_device_bytes(self, device: str) -> int | None:
        """None where the framework keeps no such figure."""
        peak = getattr(getattr(self.framework, device, None), "max_memory_allocated", None)
        return int(peak()) if peak else None

    def profile(
        self, step: Callable[[], object], count: int, device: str, trace: str | None
    ) -> dict[str, float] | None:
        """Each operator's own seconds in one step. None where there is no profiler."""
        return None

    def prepare(self, module: Any, execution: str) -> Any:
        """The module as the execution wants it. Called once per case."""
        return module

    def make_step(self, module: Any, loss: Step, optimizer: Any, execution: str) -> Step:
        """A function from inputs to outputs that trains, or with no optimizer only infers."""
        no_grad = self.framework.no_grad

        def infer(*args: Any, **kwargs: Any) -> Any:
            with no_grad():
                return module(*args, **kwargs)

        def train(*args: Any, **kwargs: Any) -> Any:
            # The frameworks' defaults differ, and OneFlow's DDP keeps adding to the old
            # gradients when they are set to None.
            optimizer.zero_grad(set_to_none=False)
            outputs = module(*args, **kwargs)
            loss(outputs).backward()
            optimizer.step()
            return outputs

        return infer if optimizer is None else train


def device_names(backend: Any) -> list[str]:
    """The devices of a backend shaped like `torch.cuda`."""
    if backend is None or not backend.is_available():
        return []
    return [str(backend.get_device_name(index)) for index in range(backend.device_count())]


def nvidia_driver() -> str | None:
    try:
        with open("/sys/module/nvidia/version") as file:
            return "NVIDIA " + file.read().strip()
    except OSError:
        return None
