"""A module's parameters, buffers, inputs and constants, which the sides must have in common."""

from __future__ import annotations

from ..slots import TensorSlot
from ..weights import Slots
from .captured import captured_tensors
from .model import Model
from .tensors import is_plain, tensors_in


def slots_of(model: Model) -> Slots:
    module = model.module
    kinds = {
        "parameters": list(module.named_parameters()),
        "buffers": list(module.named_buffers()),
        "inputs": list(tensors_in(model.inputs, "inputs")),
    }
    listed = {id(tensor) for found in kinds.values() for _, tensor in found}
    held = captured_tensors({"loss": model.loss, **dict(module.named_modules(prefix="module"))})
    kinds["constants"] = [each for each in held if id(each[1]) not in listed]
    return {
        kind: [TensorSlot(name, each, model.adapter) for name, each in found if is_plain(each)]
        for kind, found in kinds.items()
    }
