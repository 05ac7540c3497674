"""A step that is only `optimizer.step()`, over a module's parameters."""

from __future__ import annotations

import inspect
from typing import TYPE_CHECKING, Any, Callable

from ...case_view import CaseView
from ...refusals import Unsupported
from .model import Model

if TYPE_CHECKING:
    from ...frameworks.torch_like import TorchLikeAdapter

# The gradients are fixed, so the work is the same at any rate. One rate means one compilation.
LEARNING_RATE = 0.01
VARIANTS: dict[str, dict[str, Any]] = {
    "default": {},
    "foreach": {"foreach": True},
    "no_foreach": {"foreach": False},
    "fused": {"fused": True},
    "maximize": {"maximize": True},
    "differentiable": {"differentiable": True},
    "capturable": {"capturable": True},
    "amsgrad": {"amsgrad": True},
    "momentum": {"momentum": 0.9},
    "nesterov": {"momentum": 0.9, "nesterov": True},
}


def _require_optimizer(adapter: TorchLikeAdapter, case: CaseView, execution: str) -> None:
    kind = getattr(adapter.framework.optim, case.optimizer, None)
    if kind is None:
        raise Unsupported(f"This build has no {case.optimizer}.")
    if VARIANTS[case.variant].keys() - inspect.signature(kind).parameters.keys():
        raise Unsupported(f"This build's {case.optimizer} has no {case.variant} variant.")
    if case.variant == "capturable" and case.device in ("cpu", "mps"):
        raise Unsupported(f"A capturable optimizer does not run on {case.device}.")
    if execution == "graph":
        raise Unsupported("nn.Graph cannot hold an optimizer alone.")


class OptimizerModel(Model):
    def __init__(
        self, adapter: TorchLikeAdapter, made: Any, case: CaseView, execution: str, loop: str
    ) -> None:
        _require_optimizer(adapter, case, execution)
        super().__init__(adapter, made, case, execution, "classic")
        self._kind = getattr(adapter.framework.optim, case.optimizer)
        self._options = VARIANTS[case.variant]
        self.has_phases = False

    def step(
        self, learning_rate: float, watch: Any = None, scaler: Any = None
    ) -> Callable[[], Any]:
        with self.adapter.framework.no_grad():
            for parameter in self.trainable:
                # The sides share their weights but not their random numbers, so weights are used.
                parameter.grad = (parameter * 100).cos()
        if self._options.get("differentiable"):
            for parameter in self.trainable:  # Autograd lets no leaf of its own change in place.
                parameter.requires_grad_(False)
        optimizer = self._kind(self.trainable, lr=LEARNING_RATE, **self._options)

        def step() -> None:
            optimizer.step()

        prepared: Callable[[], Any] = self.adapter.prepare(step, self.execution, self.compile_mode)
        return prepared
