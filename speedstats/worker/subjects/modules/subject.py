"""The subject for a module of PyTorch or OneFlow."""

from __future__ import annotations

from ...protocol import Accuracy, Observation, Observe
from ..subject import Step, Subject, Wait
from ..weights import Slots
from . import accuracy, observation, onnx_export
from .model import Model
from .phases import Stopwatch
from .state import slots_of
from .tensors import leading_shape


class ModuleSubject(Subject):
    has_weights = True

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.input_shape = leading_shape(model.inputs)
        self.compilation, self.precision = model.execution, model.dtype
        self._model = model
        self._step: Step | None = None
        self._stopwatch: Stopwatch | None = None

    def next_step(self) -> Step:
        self._step = self._step or self._model.timed_step()
        self._model.barrier()
        return self._step

    def waiter(self) -> Wait:
        return self._model.adapter.waiter(self._model.device)

    def after_sample(self) -> None:
        if self._model.adapt_to_unused_parameters():
            self._step = None

    def time_phases(self) -> dict[str, float]:
        if not self._model.has_phases:
            return {}
        self._stopwatch = self._stopwatch or Stopwatch(self._model)
        return self._stopwatch.lap()

    def slots(self) -> Slots:
        return slots_of(self._model)

    def export_onnx(self, path: str) -> None:
        onnx_export.export(self._model, path)

    def observe(self, request: Observe) -> Observation:
        return observation.observe(self._model, request)

    def against_float64(self, rounding: float) -> dict[str, Accuracy]:
        return accuracy.against_float64(self._model, rounding)
