"""What the worker needs from the thing that it times, in any framework or none."""

from __future__ import annotations

from typing import Callable, ContextManager

from ..metrics import Metrics
from ..protocol import Accuracy, Observation, Observe, Output, Weights

Step = Callable[[], object]
Wait = Callable[[], None]


class Subject:
    """A subject must implement `next_step` and `waiter`. The rest is optional.

    Both return functions, so that the timed loop calls the user's code with nothing in between.
    """

    input_shape: list[int] | None = None
    """The shape of its first input, if it is known."""
    has_weights = False
    """Whether it implements the methods on weights, `observe` and `against_float64`."""
    has_setup = False
    """Whether each step must come from `set_up_step`."""
    is_single_shot = False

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

    def list_weights(self, with_checksum: bool) -> Weights:
        raise NotImplementedError

    def export_weights(self, folder: str) -> None:
        raise NotImplementedError

    def import_weights(self, folder: str) -> None:
        raise NotImplementedError

    def observe(self, request: Observe) -> Observation:
        raise NotImplementedError

    def against_float64(self, rounding: float) -> dict[str, Accuracy]:
        raise NotImplementedError
