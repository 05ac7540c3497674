"""What PyTorch and OneFlow share. Their modules, tensors and optimizers have the same API."""

from __future__ import annotations

import abc
import re
from typing import Any, Callable

from ..case_view import CaseView
from ..refusals import Unsupported
from ..subjects.modules import tensors
from ..subjects.modules.model import Model
from ..subjects.modules.optimizers import OptimizerModel
from ..subjects.modules.subject import ModuleSubject
from .adapter import Adapter

Function = Callable[..., Any]
_NO_KERNEL = re.compile(r"not implemented for '(Half|BFloat16)'|Cannot find the kernel")


class TorchLikeAdapter(Adapter, abc.ABC):
    executions: tuple[str, ...]
    must_be_told_of_unused = False
    """Whether its DDP fails on a parameter that gets no gradient, unless told to look for one."""

    @abc.abstractmethod
    def barrier(self) -> None:
        """Wait for the other ranks. This is called only after `distribute`."""

    @abc.abstractmethod
    def distribute(
        self, module: Any, device: str, broadcast_buffers: bool, has_unused: bool
    ) -> Any:
        """Wrap the module in DistributedDataParallel."""

    @abc.abstractmethod
    def to_vector(self, tensor: Any) -> Any:
        """Return a flat float32 copy that slices, reshapes and sums as a NumPy array does."""

    @abc.abstractmethod
    def to_bytes(self, tensor: Any) -> bytes: ...

    @abc.abstractmethod
    def fill_from_bytes(self, tensor: Any, data: bytearray, dtype: str) -> None:
        """Overwrite a tensor with what `to_bytes` gave for a tensor of that type."""

    def is_module(self, made: Any) -> bool:
        return isinstance(made, self.framework.nn.Module)

    def module_subject(self, made: Any, case: CaseView, execution: str) -> ModuleSubject:
        self.require_dtype(case.dtype, case.device, execution)
        kind = OptimizerModel if "optimizer" in case else Model
        return ModuleSubject(kind(self, made, case, execution))

    def leading_shape(self, inputs: Any) -> list[int] | None:
        return tensors.leading_shape(inputs)

    def seed(self, seed: int) -> None:
        self.framework.manual_seed(seed)

    def shift_seed(self, shift: int) -> None:
        self.seed(self.framework.initial_seed() % 2**30 + shift)

    def lacks_kernel(self, error: BaseException, dtype: str) -> bool:
        return dtype != "float32" and bool(_NO_KERNEL.search(str(error)))

    def require_execution(self, execution: str, is_distributed: bool) -> None:
        if execution not in self.executions:
            raise Unsupported(f"This build has no {execution} execution.")

    def require_dtype(self, dtype: str, device: str, execution: str) -> None:
        if dtype.startswith("amp") and not hasattr(self.framework, "autocast"):
            raise Unsupported("This build has no autocast.")

    def peak_device_bytes(self, device: str) -> int | None:
        peak = getattr(getattr(self.framework, device, None), "max_memory_allocated", None)
        return int(peak()) if peak else None

    def prepare(self, module: Any, execution: str, compile_mode: str | None) -> Any:
        """Return the module ready for that execution. This is called once for each case."""
        return module

    def make_step(self, module: Any, loss: Function, optimizer: Any, execution: str) -> Function:
        """Return a function from inputs to outputs. It trains if there is an optimizer."""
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
    """List the devices of a backend shaped like `torch.cuda`."""
    if backend is None or not backend.is_available():
        return []
    return [str(backend.get_device_name(index)) for index in range(backend.device_count())]
