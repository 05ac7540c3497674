"""Writing a PyTorch module as an ONNX file."""

from __future__ import annotations

import re
import traceback
from typing import Any

from ...refusals import Unsupported
from ..subject import on_inputs
from .model import Model
from .tensors import is_plain, map_tensors, tensors_in

_OPERATOR = re.compile(r"op='([\w.]+)'|operator '?([\w]+::[\w.]+)|torch\.ops\.([\w.]+)")
_ESCAPE = re.compile(r"\x1b\[\d+m")
_CAUSE_CHARACTERS = 300


def export(model: Model, path: str) -> None:
    """The file takes the module's input tensors, and gives its output tensors, both in order."""
    torch = model.adapter.framework
    inputs = [tensor for _, tensor in tensors_in(model.inputs) if is_plain(tensor)]

    class Flat(torch.nn.Module):  # type: ignore[name-defined,misc]
        def __init__(self) -> None:
            super().__init__()
            self.module = model.module

        def forward(self, *flat: Any) -> Any:
            traced = {id(tensor): stand_in for tensor, stand_in in zip(inputs, flat)}
            nested = map_tensors(model.inputs, lambda tensor: traced.get(id(tensor), tensor))
            return tuple(tensor for _, tensor in tensors_in(on_inputs(self.module, nested)()))

    with torch.no_grad():
        on_inputs(model.module, model.inputs)()  # A module that is broken is a failure.
        try:
            torch.onnx.export(Flat().eval(), tuple(inputs), path)
        except Exception as error:
            traceback.print_exc()
            raise Unsupported(f"The module cannot be exported to ONNX: {_cause(error)}") from error


def _cause(error: BaseException) -> str:
    """The exporter wraps the first error in several that only give advice."""
    while error.__cause__:
        error = error.__cause__
    first = _ESCAPE.sub("", str(error)).strip().partition("\n")[0]
    found = _OPERATOR.search(first)
    if found:
        return f"it has no translation of the operator {next(filter(None, found.groups()))}."
    return first[:_CAUSE_CHARACTERS] or type(error).__name__
