"""One training step's time, split into forward, backward and optimizer."""

from __future__ import annotations

import time
from typing import Any, Callable

from ..sketches import TIMED_LEARNING_RATE
from .model import Model

PHASES = ("forward", "backward", "optimizer")


class Stopwatch:
    """This wraps the step's loss and optimizer, and notes the time when each is called."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._sync = model.adapter.waiter(model.device)
        self._seconds = dict.fromkeys(PHASES, 0.0)
        self._last = 0.0
        self._step = model.step(TIMED_LEARNING_RATE, self._watch)

    def lap(self) -> dict[str, float]:
        self._model.barrier()
        self._sync()
        self._seconds, self._last = dict.fromkeys(PHASES, 0.0), time.perf_counter()
        self._step()
        return self._seconds

    def zero_grad(self, **options: Any) -> None:
        self._optimizer.zero_grad(**options)
        self._end("optimizer")

    def step(self) -> None:
        self._end("backward")
        self._optimizer.step()
        self._end("optimizer")

    def _watch(self, loss: Callable[[Any], Any], optimizer: Any) -> tuple[Any, Any]:
        def watched_loss(outputs: Any) -> Any:
            value = loss(outputs)
            self._end("forward")
            return value

        # A new optimizer would spend its first step on making its state.
        self._optimizer = self._model.timed_optimizer
        return watched_loss, self

    def _end(self, phase: str) -> None:
        self._sync()
        now = time.perf_counter()
        self._seconds[phase] += now - self._last
        self._last = now
