"""Running one step with randomness off, and reducing it to numbers that the sides can compare."""

from __future__ import annotations

import contextlib
import time
from typing import Any, Iterator

from ...protocol import Observation, Observe, Sketch
from ..sketches import LEARNING_RATE, jitter_for, sketch, unmasked
from ..slots import TensorSlot
from .model import Model
from .tensors import tensors_in

_RANDOM_LAYERS = ("Dropout", "DropPath", "DropBlock", "StochasticDepth", "RReLU")
_DROPOUT_FUNCTIONS = ("dropout", "dropout1d", "dropout2d", "dropout3d", "alpha_dropout")


def observe(model: Model, request: Observe) -> Observation:
    framework, vector = model.adapter.framework, model.adapter.to_vector
    named = list(model.module.named_parameters()) if model.is_training else []
    with restored(model), without_dropout(model, request.frozen) as dropout_rates:
        framework.manual_seed(int(request.jitter))
        if request.jitter:
            _jitter(model)
        before = [vector(tensor) for _, tensor in named]
        step, wait = model.step(LEARNING_RATE), model.adapter.waiter(model.device)
        model.barrier()
        wait()
        started = time.perf_counter()
        outputs = step()
        wait()
        seconds = time.perf_counter() - started
        seen = {
            "outputs": [sketch(n, unmasked(vector(t))) for n, t in tensors_in(outputs, "outputs")]
        }
        if named:
            seen["update"] = [sketch(n, vector(t) - old) for (n, t), old in zip(named, before)]
        if named and model.execution != "graph":  # A graph keeps its gradients to itself.
            seen["gradients"] = [
                Sketch(name, 0.0) if tensor.grad is None else sketch(name, vector(tensor.grad))
                for name, tensor in named
            ]
    if model.adapt_to_unused_parameters():
        return observe(model, request)
    return Observation(
        seconds=seconds,
        quantities=seen,
        dropout_rates=sorted({round(float(rate), 6) for rate in dropout_rates if rate}),
        can_freeze=any(_is_batch_norm(part) for part in model.module.modules()),
    )


def _jitter(model: Model) -> None:
    for name, tensor in model.module.named_parameters():
        if tensor.is_floating_point():
            slot = TensorSlot(name, tensor, model.adapter)
            slot.jitter(jitter_for(slot.info.dtype, model.dtype))


@contextlib.contextmanager
def restored(model: Model) -> Iterator[None]:
    tensors = [*model.module.parameters(), *model.module.buffers()]
    inputs = [tensor for _, tensor in tensors_in(model.inputs)]
    tensors += [tensor for tensor in inputs if not getattr(tensor, "is_sparse", False)]
    saved = [tensor.detach().clone() for tensor in tensors]
    yield
    with model.adapter.framework.no_grad():
        for tensor, values in zip(tensors, saved):
            tensor.copy_(values)


@contextlib.contextmanager
def without_dropout(model: Model, frozen: bool) -> Iterator[list[float]]:
    """Turn off dropout in all its forms. The module stays in training mode, as its outputs need.

    It gives the rates that were turned off, which are complete once the step has run.
    """
    rates: list[float] = []

    def unchanged(input: Any, p: float = 0.5, training: bool = True, *_: Any, **__: Any) -> Any:
        if training:
            rates.append(p)
        return input

    changes: list[tuple[Any, str, Any]] = []
    for part in model.module.modules():
        if _is_a(part, ("Dropout",)) and part.training:
            rates.append(getattr(part, "p", 0))
        if _is_a(part, _RANDOM_LAYERS) or (frozen and _is_batch_norm(part)):
            changes.append((part, "training", False))
        # Attention and recurrent layers keep a bare probability.
        changes += [
            (part, key, 0.0)
            for key, value in vars(part).items()
            if isinstance(value, float) and ("dropout" in key or key.startswith("drop_"))
        ]
    functional = model.adapter.framework.nn.functional
    changes += [(functional, f, unchanged) for f in _DROPOUT_FUNCTIONS if hasattr(functional, f)]
    saved = [(holder, key, getattr(holder, key)) for holder, key, _ in changes]
    for holder, key, value in changes:
        setattr(holder, key, value)
    if model.is_training:
        rates += [value for _, _, value in saved if isinstance(value, float)]
    yield rates
    for holder, key, value in saved:
        setattr(holder, key, value)


def _is_batch_norm(part: Any) -> bool:
    return _is_a(part, ("BatchNorm",)) and part.training


def _is_a(part: Any, words: tuple[str, ...]) -> bool:
    return any(word in kind.__name__ for kind in type(part).__mro__ for word in words)
