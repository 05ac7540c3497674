"""A model in JAX as a subject. Its step is the one that a PyTorch module gets, under one `jit`.

The model has `parameters` and `buffers`, which are dicts of arrays under PyTorch's names, and
`axes`, which has the transposition of each array whose layout is not PyTorch's. It is called as
`model(parameters, buffers, inputs, is_training)`, and returns its outputs and its new buffers.
"""

from __future__ import annotations

import functools
import importlib
import time
from typing import TYPE_CHECKING, Any, Callable

from ..case_view import CaseView
from ..protocol import Observation, Observe, Sketch
from ..refusals import Misused, Unsupported
from ..workloads import split_bundle
from . import sketches
from .arrays import Arrays
from .slots import ArraySlot
from .subject import Step, Subject, Wait
from .weights import Slots

if TYPE_CHECKING:
    from ..frameworks.jax_adapter import JaxAdapter


class JaxModel(Subject):
    has_weights = True
    compilation = "jit"

    def __init__(self, adapter: JaxAdapter, made: Any, case: CaseView) -> None:
        super().__init__()
        self._model, inputs, loss = split_bundle(made)
        self._adapter, self._jax, self._device = adapter, adapter.framework, case.device
        self._is_training, self.precision = case.mode == "training", case.dtype
        self._is_distributed = self._is_training and adapter.world_size > 1
        self._broadcasts = self._is_distributed and case.broadcast_buffers
        self._axes = getattr(self._model, "axes", {})
        _require_support(case, inputs, loss)
        constants, self._loss_structure = self._jax.tree.flatten(self._as_tree(loss))
        self._host = {
            "parameters": self._on_host(self._model.parameters, case.dtype),
            "buffers": self._on_host(getattr(self._model, "buffers", {}), case.dtype),
            "inputs": self._on_host({"inputs": inputs}, case.dtype),
            "constants": self._on_host({f"loss[{n}]": c for n, c in enumerate(constants)}),
        }
        self.input_shape = self.slots()["inputs"][0].info.shape
        self._step: Step | None = None
        self._last: Any = None
        self._compiled: dict[bool, Callable[..., Any]] = {}

    def slots(self) -> Slots:
        return {kind: [*self._slots_of(arrays)] for kind, arrays in self._host.items()}

    def next_step(self) -> Step:
        if not self._step:
            self._step = self._make_step(self._host, sketches.TIMED_LEARNING_RATE, frozen=False)
        if self._is_distributed:
            self._adapter.barrier()
        return self._step

    def waiter(self) -> Wait:
        return lambda: self._jax.block_until_ready(self._last)

    def observe(self, request: Observe) -> Observation:
        host = {**self._host, "parameters": dict(self._host["parameters"])}
        before = self._slots_of(host["parameters"])
        for slot in before if request.jitter else ():
            slot.jitter(sketches.jitter_for(self.precision))
        step = self._make_step(host, sketches.LEARNING_RATE, request.frozen)
        started = time.perf_counter()
        step()
        self.waiter()()
        seconds = time.perf_counter() - started
        (state, outputs), self._last = self._jax.tree.map(self._adapter.fetch, self._last), None
        own = Arrays(outputs, "outputs", is_read_only=True).slots
        seen = {
            "outputs": [sketches.sketch(s.info.name, sketches.unmasked(s.vector())) for s in own]
        }
        if self._is_training:
            seen.update(self._learning(before, state))
        return Observation(
            seconds, seen, [], can_freeze=self._is_training and bool(host["buffers"])
        )

    def _learning(self, before: list[ArraySlot], state: Any) -> dict[str, list[Sketch]]:
        """After the first step, the momentum is the gradient."""
        parameters, _, momentum = (
            self._slots_of({name: arrays[name] for name in self._host[kind]})
            for arrays, kind in zip(state, ("parameters", "buffers", "parameters"))
        )
        return {
            "gradients": [sketches.sketch(slot.info.name, slot.vector()) for slot in momentum],
            "update": [
                sketches.sketch(new.info.name, new.vector() - old.vector())
                for new, old in zip(parameters, before)
            ],
        }

    def _make_step(self, host: dict[str, dict[str, Any]], rate: float, frozen: bool) -> Step:
        numpy, tree = importlib.import_module("numpy"), self._jax.tree
        place = self._adapter.placer(self._device, self._is_distributed)
        momentum = tree.map(numpy.zeros_like, host["parameters"]) if self._is_training else {}
        state = tree.map(place, (host["parameters"], host["buffers"], momentum))
        given = host["inputs"]["inputs"], [*host["constants"].values()], numpy.float32(rate)
        given = self._jax.block_until_ready((state, tree.map(place, given)))[1]
        if frozen not in self._compiled:
            self._compiled[frozen] = self._compile(frozen)
        compiled = self._compiled[frozen]

        def train() -> None:
            nonlocal state
            state, _ = self._last = compiled(state, *given)

        def infer() -> None:
            self._last = compiled(state, *given)
            if self._device == "cpu":  # Each step is waited for, as it is under the other runtimes.
                self._jax.block_until_ready(self._last)

        return train if self._is_training else infer

    def _compile(self, frozen: bool) -> Any:
        step: Any = functools.partial(self._train, frozen) if self._is_training else self._infer
        if self._is_distributed:
            step = self._adapter.on_each_rank(step, self._device)
        return self._jax.jit(step, donate_argnums=(0,) if self._is_training else ())

    def _infer(self, state: Any, inputs: Any, constants: Any, rate: Any) -> Any:
        return None, self._model(state[0], state[1], inputs, False)[0]

    def _train(self, frozen: bool, state: Any, inputs: Any, constants: Any, rate: Any) -> Any:
        jax, tree = self._jax, self._jax.tree
        parameters, buffers, momentum = state
        loss = tree.unflatten(self._loss_structure, constants)
        if self._broadcasts:
            buffers = self._adapter.from_first_rank(buffers)

        def objective(parameters: Any) -> Any:
            outputs, new_buffers = self._model(parameters, buffers, inputs, not frozen)
            return loss(tree.map(_widened, outputs)), (outputs, new_buffers)

        gradients, (outputs, buffers) = jax.grad(objective, has_aux=True)(parameters)
        if self._is_distributed:
            gradients = self._adapter.mean_over_ranks(gradients)
        momentum = tree.map(lambda old, new: sketches.MOMENTUM * old + new, momentum, gradients)
        parameters = tree.map(lambda p, m: p - rate.astype(p.dtype) * m, parameters, momentum)
        return (parameters, buffers, momentum), outputs

    def _as_tree(self, loss: Any) -> Any:
        """The arguments of a partial function, such as labels, can then be the other side's."""
        partial = self._jax.tree_util.Partial
        if isinstance(loss, functools.partial) and not isinstance(loss, partial):
            return partial(loss.func, *loss.args, **loss.keywords)
        return loss if loss is None or isinstance(loss, partial) else partial(loss)

    def _on_host(self, arrays: dict[str, Any], dtype: str = "float32") -> dict[str, Any]:
        numpy, kind = importlib.import_module("numpy"), getattr(self._jax.numpy, dtype)
        own = {name: numpy.asarray(array) for name, array in arrays.items()}
        return {n: a.astype(kind, copy=False) if a.dtype.kind == "f" else a for n, a in own.items()}

    def _slots_of(self, arrays: dict[str, Any]) -> list[ArraySlot]:
        return [ArraySlot(name, arrays, name, self._axes.get(name, ())) for name in arrays]


def _require_support(case: CaseView, inputs: Any, loss: Any) -> None:
    if "optimizer" in case or case.mode == "generate":
        raise Unsupported("A model in JAX can only be timed in training or in inference.")
    if case.dtype.startswith("amp"):
        raise Unsupported("JAX has no autocast. Use the dtype bfloat16 or float16.")
    if not hasattr(inputs, "shape") or (case.mode == "training" and not callable(loss)):
        raise Misused(
            "With a model in JAX, return (model, inputs, loss). The inputs are one array."
        )


def _widened(array: Any) -> Any:
    return array.astype("float32") if "float" in str(array.dtype) else array
