"""A workload's module with its inputs, loss and optimizer: the step that speedstats builds."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any, Callable

from ...case_view import CaseView
from ...refusals import Misused, Unsupported
from ...workloads import split_bundle
from ..sketches import MOMENTUM, TIMED_LEARNING_RATE
from ..subject import on_inputs
from . import precision
from .tensors import is_broadcast, map_tensors, tensors_in

if TYPE_CHECKING:
    from ...frameworks.torch_like import TorchLikeAdapter


class Model:
    def __init__(
        self, adapter: TorchLikeAdapter, made: Any, case: CaseView, execution: str, loop: str
    ) -> None:
        module, inputs, loss = split_bundle(made)
        if loss is not None and not callable(loss):
            raise Misused(
                f"The workload's loss is a {type(loss).__name__}. Return a function that takes "
                "the module's outputs, such as lambda outputs: cross_entropy(outputs, labels)."
            )
        if inputs is None:
            inputs = adapter.framework.randn(*case.input_shape)
        self.adapter = adapter
        self.device: str = case.device
        self.execution = execution
        self.compile_mode: str | None = case.get("compile_mode")
        self.is_training: bool = case.mode == "training"
        self._generate = loss if case.mode == "generate" else None
        """In this mode the workload's third item takes the module and its inputs, and generates."""
        if case.mode == "generate" and loss is None:
            raise Unsupported("The workload returned no function that generates.")
        if self._generate and execution != "eager":
            raise Unsupported(f"Generation is timed in eager execution, not under {execution}.")
        self.dtype: str = case.dtype
        self.has_phases = self.is_training and execution != "graph"
        self.module = module.to(self.device)
        kind = precision.stored_type(adapter.framework, self.dtype)
        if kind is not None:
            self.module, inputs = self.module.to(kind), precision.cast(inputs, kind)
        self.module, inputs = adapter.tune(self.module, inputs, case)
        self.module.train(self.is_training)
        self.inputs = map_tensors(inputs, lambda tensor: _own_input(tensor.to(self.device)))
        if any("Uninitialized" in type(each).__name__ for each in self.module.parameters()):
            with adapter.framework.no_grad():  # A lazy module takes its shapes from a first call.
                on_inputs(self.module, self.inputs)()
        self.loss = loss or functools.partial(_default_loss, adapter.framework)
        self.trainable = [each for each in self.module.parameters() if each.requires_grad]
        if self.is_training and not self.trainable:
            raise Unsupported("The module has no parameter to train. Use --mode inference.")
        self._is_distributed = self.is_training and adapter.world_size > 1
        adapter.require_execution(execution, self._is_distributed)
        is_modern = self.is_training and loop != "classic"
        self._drops_gradients = is_modern and (
            adapter.drops_gradients_under_ddp or not self._is_distributed
        )
        is_scaled = is_modern and self.dtype == "amp_fp16"
        self._scaler = adapter.gradient_scaler(self.device) if is_scaled else None
        self.timed_optimizer: Any = None
        self._broadcast_buffers = case.broadcast_buffers
        self._may_have_unused = self._is_distributed and adapter.must_be_told_of_unused
        self._wrap(has_unused=False)

    def _wrap(self, *, has_unused: bool) -> None:
        self._wrapped = self.module
        if self._is_distributed:
            self._wrapped = self.adapter.distribute(
                self.module, self.device, self._broadcast_buffers, has_unused
            )
        prepared = self.adapter.prepare(self._wrapped, self.execution, self.compile_mode)
        framework = self.adapter.framework
        self._runnable = precision.autocast(framework, prepared, self.device, self.dtype)

    def adapt_to_unused_parameters(self) -> bool:
        """Tell DDP of parameters that got no gradient in the first step, if there were any.

        Return whether there were. That step then does not count, and a new one must be made.
        """
        has_unused = self._may_have_unused and any(each.grad is None for each in self.trainable)
        self._may_have_unused = False
        if has_unused:
            getattr(self._wrapped, "_remove_autograd_hooks", lambda: None)()
            self._wrap(has_unused=True)
        return has_unused

    def step(
        self, learning_rate: float, watch: Any = None, scaler: Any = None
    ) -> Callable[[], Any]:
        """Make a step with a new optimizer. The step returns the module's outputs.

        `watch` takes the loss and the optimizer, and returns what to use in their place.
        """
        optimizer = None
        if self.is_training:
            sgd = self.adapter.framework.optim.SGD
            optimizer = sgd(self.trainable, lr=learning_rate, momentum=MOMENTUM)
        loss = self.loss
        if self.dtype != "float32":
            loss = precision.in_float32(self.adapter.framework, loss)
        if watch:
            loss, optimizer = watch(loss, optimizer)
        run = self.adapter.make_step(
            self._runnable,
            loss,
            optimizer,
            self.execution,
            drops_gradients=self._drops_gradients,
            scaler=scaler,
        )
        return on_inputs(run, self.inputs)

    def timed_step(self) -> Callable[[], Any]:
        if self._generate:
            generate: Any = functools.partial(self._generate, self.module)
            generate = precision.autocast(self.adapter.framework, generate, self.device, self.dtype)
            run = self.adapter.make_step(generate, self.loss, None, self.execution)
            return on_inputs(run, self.inputs)

        def keep_optimizer(loss: Any, optimizer: Any) -> tuple[Any, Any]:
            self.timed_optimizer = optimizer
            return loss, optimizer

        # Only this step is scaled. A scaler's first steps overflow, and so could not be compared.
        return self.step(TIMED_LEARNING_RATE, keep_optimizer, self._scaler)

    def barrier(self) -> None:
        if self._is_distributed:
            self.adapter.barrier()


def _own_input(tensor: Any) -> Any:
    """Return an input that can be overwritten, and that every step can backpropagate to."""
    if tensor.is_leaf and not is_broadcast(tensor):
        return tensor
    return tensor.detach().contiguous().requires_grad_(tensor.requires_grad)


def _default_loss(framework: Any, outputs: Any) -> Any:
    """Use the module's own loss if it returns one, and otherwise one that every output feeds.

    A plain mean is not enough: after a normalisation it is constant, and has no gradient.
    """
    own = outputs.get("loss") if isinstance(outputs, dict) else getattr(outputs, "loss", None)
    if own is not None:
        return own.mean()
    tensors = [tensor for _, tensor in tensors_in(outputs) if tensor.is_floating_point()]
    if not tensors:
        raise Misused("The module returned no floating-point tensor. Return a loss with it.")
    if len(tensors) == 1 and tensors[0].dim() == 0:
        return tensors[0]
    softplus = framework.nn.functional.softplus
    return sum(softplus(tensor).mean() for tensor in tensors)
