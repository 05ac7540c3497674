"""A workload's module with its inputs, loss and optimizer: the step that speedstats builds."""

from __future__ import annotations

import functools
from typing import Any, Callable

from .frameworks.adapter import Adapter
from .refusals import Misused, Unsupported
from .trees import is_broadcast, map_tensors, tensors_in
from .workloads import CaseView

MOMENTUM = 0.9
# At an ordinary rate one repeated batch is learnt within steps, and the work changes with it.
# The update's arithmetic is the same at any rate.
TIMED_LEARNING_RATE = 1e-9


def split_bundle(made: Any) -> tuple[Any, Any, Any]:
    """Module, inputs and loss, with None for what the workload left out."""
    parts = [*made, None] if isinstance(made, (tuple, list)) else [made, None, None]
    return parts[0], parts[1], parts[2]


class Model:
    def __init__(self, adapter: Adapter, made: Any, case: CaseView, execution: str) -> None:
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
        self.is_training: bool = case.mode == "training"
        self.module = module.to(self.device)
        self.module.train(self.is_training)
        self.inputs = map_tensors(inputs, lambda tensor: _own_input(tensor.to(self.device)))
        if any("Uninitialized" in type(each).__name__ for each in self.module.parameters()):
            with adapter.framework.no_grad():  # A lazy module takes its shapes from a first call.
                self._on_inputs(self.module)()
        self.loss = loss or functools.partial(_default_loss, adapter.framework)
        self.trainable = [each for each in self.module.parameters() if each.requires_grad]
        if self.is_training and not self.trainable:
            raise Unsupported("The module has no parameter to train. Use --mode inference.")
        self._is_distributed = self.is_training and adapter.world_size > 1
        adapter.require_execution(execution, self._is_distributed)
        self._broadcast_buffers = case.broadcast_buffers
        self._may_have_unused = self._is_distributed and adapter.must_be_told_of_unused
        self._wrap(has_unused=False)

    def _wrap(self, *, has_unused: bool) -> None:
        self._wrapped = self.module
        if self._is_distributed:
            self._wrapped = self.adapter.distribute(
                self.module, self.device, self._broadcast_buffers, has_unused
            )
        self._runnable = self.adapter.prepare(self._wrapped, self.execution)

    def adapt_to_unused_parameters(self) -> bool:
        """After the first step. True if that step does not count, and a new one must be made."""
        has_unused = self._may_have_unused and any(each.grad is None for each in self.trainable)
        self._may_have_unused = False
        if has_unused:
            getattr(self._wrapped, "_remove_autograd_hooks", lambda: None)()
            self._wrap(has_unused=True)
        return has_unused

    def step(self, learning_rate: float) -> Callable[[], Any]:
        """One step with a new optimizer. It returns the module's outputs."""
        optimizer = None
        if self.is_training:
            sgd = self.adapter.framework.optim.SGD
            optimizer = sgd(self.trainable, lr=learning_rate, momentum=MOMENTUM)
        run = self.adapter.make_step(self._runnable, self.loss, optimizer, self.execution)
        return self._on_inputs(run)

    def _on_inputs(self, run: Callable[..., Any]) -> Callable[[], Any]:
        if isinstance(self.inputs, dict):
            return functools.partial(run, **self.inputs)
        arguments = self.inputs if isinstance(self.inputs, tuple) else (self.inputs,)
        return functools.partial(run, *arguments)

    def timed_step(self) -> Callable[[], Any]:
        return self.step(TIMED_LEARNING_RATE)

    def barrier(self) -> None:
        if self._is_distributed:
            self.adapter.barrier()


def _own_input(tensor: Any) -> Any:
    """One that can take the other side's values, and be gone back through at every step."""
    if tensor.is_leaf and not is_broadcast(tensor):
        return tensor
    return tensor.detach().contiguous().requires_grad_(tensor.requires_grad)


def _default_loss(framework: Any, outputs: Any) -> Any:
    """The module's own loss if it returns one, and otherwise one that every output feeds.

    A plain mean would not do: after a normalisation it is constant, and has no gradient.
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
