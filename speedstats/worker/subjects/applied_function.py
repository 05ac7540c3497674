"""A function with inputs of its own, which can be replaced by the other side's."""

from __future__ import annotations

import time
from typing import Any, Callable

from ..protocol import Observation, Observe
from .arrays import Arrays
from .function import FunctionSubject, finished
from .sketches import jitter_for, sketch, unmasked
from .subject import Step, Wait, on_inputs
from .weights import Slots


class AppliedFunction(FunctionSubject):
    has_weights = True

    def __init__(
        self,
        function: Callable[..., Any],
        inputs: Any,
        waiter: Callable[[], Wait],
        times_items: bool,
    ) -> None:
        super().__init__(on_inputs(function, inputs), waiter, times_items)
        self._unapplied, self._inputs = function, Arrays(inputs, "inputs")
        infos = [slot.info for slot in self._inputs.slots]
        self.input_shape = infos[0].shape if infos else None
        self.precision = " and ".join(sorted({i.dtype for i in infos if "float" in i.dtype}))
        self.compilation = _compilation_of(function)

    def slots(self) -> Slots:
        return {"inputs": self._inputs.slots}

    def import_weights(self, folder: str) -> None:
        super().import_weights(folder)
        self._function = self._applied()

    def observe(self, request: Observe) -> Observation:
        saved = [(slot, bytearray(slot.read())) for slot in self._inputs.slots]
        for slot, _ in saved if request.jitter else ():
            if "float" in slot.info.dtype:
                slot.jitter(jitter_for(slot.info.dtype))
        step, started = self._applied(), time.perf_counter()
        result = finished(step())
        self.waiter()()
        seconds = time.perf_counter() - started
        outputs = [
            sketch(slot.info.name, unmasked(slot.vector()))
            for slot in Arrays(result, "outputs", is_read_only=True).slots
        ]
        for slot, data in saved:
            slot.write(data, slot.info.dtype)
        self._function = self._applied()
        return Observation(seconds, {"outputs": outputs}, dropout_rates=[], can_freeze=False)

    def _applied(self) -> Step:
        return on_inputs(self._unapplied, self._inputs.value())


def _compilation_of(function: Any) -> str:
    """Say how a function is compiled, as far as it shows from outside."""
    if hasattr(function, "_torchdynamo_orig_callable"):
        return "compile"
    is_jitted = hasattr(function, "lower") and hasattr(function, "eval_shape")
    return "jit" if is_jitted else str(getattr(function, "compilation", "as written"))
