"""How far one step's outputs and gradients are from those of the same module in float64."""

from __future__ import annotations

import copy
import math
import traceback
from typing import Any, Dict, List

from ...protocol import Accuracy
from ..sketches import LEARNING_RATE, unmasked
from ..subject import on_inputs
from . import observation, precision
from .model import Model
from .tensors import map_tensors, tensors_in

Quantities = Dict[str, List[Any]]


def against_float64(model: Model, rounding: float) -> dict[str, Accuracy]:
    with observation.restored(model), observation.without_dropout(model, frozen=False):
        try:
            reference, moved = _in_float64(model, 0), _in_float64(model, rounding)
        except Exception:
            traceback.print_exc()
            return {}
        model.adapter.framework.manual_seed(0)
        own = _quantities(model, model.module, model.step(LEARNING_RATE)())
    return {
        name: Accuracy(_distance(own[name], truth), _distance(moved[name], truth))
        for name, truth in reference.items()
    }


def _in_float64(model: Model, rounding: float) -> Quantities:
    framework = model.adapter.framework
    # Apple's GPUs and some of Intel's have no float64.
    place = "cpu" if model.device in ("mps", "xpu") else model.device
    module = copy.deepcopy(model.module).to(place).double()
    inputs = precision.cast(map_tensors(model.inputs, lambda t: t.to(place)), framework.float64)
    with framework.no_grad():
        for tensor in module.parameters():
            tensor.grad = None
            if rounding and tensor.is_floating_point():
                tensor.copy_(tensor * (1 + rounding * framework.randn_like(tensor)))
    framework.manual_seed(int(bool(rounding)))  # What stays random then counts as sensitivity.
    outputs = on_inputs(module, inputs)()
    if model.is_training:
        precision.in_float32(framework, model.loss, model.device)(outputs).backward()
    return _quantities(model, module, outputs)


def _quantities(model: Model, module: Any, outputs: Any) -> Quantities:
    vector = model.adapter.to_vector
    found = {"outputs": [unmasked(vector(t)) for _, t in tensors_in(outputs)]}
    # A graph keeps its gradients to itself, and under DDP they are all the ranks' together.
    if model.is_training and model.execution != "graph" and model.adapter.world_size == 1:
        found["gradients"] = [
            vector(each) * 0 if each.grad is None else vector(each.grad)
            for each in module.parameters()
        ]
    return found


def _distance(found: list[Any], truth: list[Any]) -> float | None:
    gap = math.sqrt(sum(float(((a - b) ** 2).sum()) for a, b in zip(found, truth)))
    size = math.sqrt(sum(float((each**2).sum()) for each in truth))
    return (gap / size if size else gap) if math.isfinite(gap + size) else None
