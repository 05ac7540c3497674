"""What the worker needs from the thing that it times, in any framework or none."""

from __future__ import annotations

import functools
import os
from typing import Any, Callable, ContextManager

from ..metrics import Metrics
from ..protocol import Accuracy, Observation, Observe, Output
from ..refusals import Unsupported
from . import weights

Step = Callable[[], object]
Wait = Callable[[], None]


class Subject:
    """A subject must implement `next_step` and `waiter`. The rest is optional.

    Both return functions, so that the timed loop calls the user's code with nothing in between.
    """

    input_shape: list[int] | None = None
    """The shape of its first input, if it is known."""
    has_weights = False
    """Whether it implements `slots` and `observe`, so that the sides can have the same values."""
    has_setup = False
    """Whether each step must come from `set_up_step`."""
    is_single_shot = False
    is_synced = False
    """Whether each step is waited for, and not only the last of a sample."""
    compilation = "as written"
    precision = ""

    def __init__(self) -> None:
        self.metrics = Metrics()
        self.outputs: list[Output] = []

    def set_up_step(self) -> ContextManager[Step]:
        """Prepare one step, and clean up after it. Neither is timed."""
        raise NotImplementedError

    def next_step(self) -> Step:
        """Return the step for the next sample. All ranks are ready for it on return."""
        raise NotImplementedError

    def waiter(self) -> Wait:
        """Return a function that returns when all the work that steps have queued is done."""
        raise NotImplementedError

    def after_sample(self) -> None:
        """This is called, untimed, after each sample that was taken alone."""

    def empty_step(self) -> Step | None:
        """Return a step that does nothing, at the same cost of calling, if that cost matters."""
        return None

    def time_phases(self) -> dict[str, float]:
        return {}

    def slots(self) -> weights.Slots:
        raise NotImplementedError

    def export_weights(self, folder: str) -> None:
        weights.save(self.slots(), folder, int(os.environ["LOCAL_RANK"]))

    def import_weights(self, folder: str) -> None:
        weights.load(self.slots(), folder, int(os.environ["LOCAL_RANK"]))

    def observe(self, request: Observe) -> Observation:
        raise NotImplementedError

    def against_float64(self, rounding: float) -> dict[str, Accuracy]:
        return {}

    def export_onnx(self, path: str) -> None:
        raise Unsupported("Only a module can be exported to ONNX, and this is a plain function.")


def on_inputs(run: Callable[..., Any], inputs: Any) -> Callable[[], Any]:
    if isinstance(inputs, dict):
        return functools.partial(run, **inputs)
    return functools.partial(run, *(inputs if isinstance(inputs, tuple) else (inputs,)))
