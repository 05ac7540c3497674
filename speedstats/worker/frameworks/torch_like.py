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
from .adapter import Adapter, require_right

Function = Callable[..., Any]
_NO_KERNEL = re.compile(
    r"not implemented for '(Half|BFloat16)'|Cannot find the kernel|InferDataType Failed"
)
_NOT_BUILT_IN = re.compile(r"doesn't have [NX]CCL built in|`fused=True` requires")


class TorchLikeAdapter(Adapter, abc.ABC):
    executions: tuple[str, ...]
    must_be_told_of_unused = False
    """Whether its DDP fails on a parameter that gets no gradient, unless told to look for one."""
    drops_gradients_under_ddp = True
    """Whether its DDP lets a gradient be set to None."""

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

    def module_subject(self, made: Any, case: CaseView, execution: str, loop: str) -> ModuleSubject:
        self.require_dtype(case, execution)
        kind = OptimizerModel if "optimizer" in case else Model
        return ModuleSubject(kind(self, made, case, execution, loop))

    def try_device(self, device: str) -> None:
        ones = self.framework.ones(2, 2, 8, 8, device=device)
        convolved = self.framework.nn.functional.conv2d(ones, ones)
        require_right((ones @ ones).mean().item() == 8 and convolved.mean().item() == 128)

    def tune(self, module: Any, inputs: Any, case: CaseView) -> tuple[Any, Any]:
        """Apply the case's `channels_last` and `cudnn_benchmark`. Return the module and inputs."""
        for name in ("channels_last", "cudnn_benchmark"):
            if case.get(name):
                raise Unsupported(f"This build has no {name}.")
        return module, inputs

    def gradient_scaler(self, device: str) -> Any:
        raise Unsupported("This build has no gradient scaler for amp_fp16. Use --loop classic.")

    def leading_shape(self, inputs: Any) -> list[int] | None:
        return tensors.leading_shape(inputs)

    def seed(self, seed: int) -> None:
        self.framework.manual_seed(seed)

    def shift_seed(self, shift: int) -> None:
        self.seed(self.framework.initial_seed() % 2**30 + shift)

    def lacks_kernel(self, error: BaseException, dtype: str) -> bool:
        text = str(error)
        return bool(_NOT_BUILT_IN.search(text) or (dtype != "float32" and _NO_KERNEL.search(text)))

    def require_execution(self, execution: str, is_distributed: bool) -> None:
        if execution not in self.executions:
            raise Unsupported(f"This build has no {execution} execution.")

    def require_dtype(self, case: CaseView, execution: str) -> None:
        if case.dtype.startswith("amp") and not hasattr(self.framework, "autocast"):
            raise Unsupported("This build has no autocast.")

    def peak_device_bytes(self, device: str) -> int | None:
        peak = getattr(getattr(self.framework, device, None), "max_memory_allocated", None)
        return int(peak()) if peak else None

    def prepare(self, module: Any, execution: str, compile_mode: str | None) -> Any:
        """Return the module ready for that execution. This is called once for each case."""
        return module

    def make_step(
        self,
        module: Any,
        loss: Function,
        optimizer: Any,
        execution: str,
        *,
        drops_gradients: bool = False,
        scaler: Any = None,
    ) -> Function:
        """Return a function from inputs to outputs. It trains if there is an optimizer."""
        no_grad = self.framework.no_grad

        def infer(*args: Any, **kwargs: Any) -> Any:
            with no_grad():
                return module(*args, **kwargs)

        def train(*args: Any, **kwargs: Any) -> Any:
            optimizer.zero_grad(set_to_none=drops_gradients)  # The frameworks' defaults differ.
            outputs = module(*args, **kwargs)
            if scaler is None:
                loss(outputs).backward()
                optimizer.step()
            else:
                scaler.scale(loss(outputs)).backward()
                scaler.step(optimizer)
                scaler.update()
            return outputs

        return infer if optimizer is None else train
