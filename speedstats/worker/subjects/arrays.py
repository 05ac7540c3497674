"""The tensors and arrays of any library inside nested tuples, lists, dicts and dataclasses."""

from __future__ import annotations

import copy
import dataclasses
import importlib
import sys
from collections.abc import Mapping
from typing import Any, Callable

from .modules.tensors import fields_of, is_plain, is_tensor, with_fields
from .slots import ArraySlot, Slot, TensorSlot, is_array


class Arrays:
    def __init__(self, value: Any, name: str, *, is_read_only: bool = False) -> None:
        """Only what is read and never written can be a number, or be inside any other class."""
        self.slots: list[Slot] = []
        self._arrays: dict[int, Any] = {}
        self._is_read_only = is_read_only
        self.value = self._visit(value, name)
        """Calling this gives the value again, with the arrays that its slots hold now."""

    def _visit(self, value: Any, name: str) -> Callable[[], Any]:
        if self._is_read_only:
            value = _readable(value)
        if is_tensor(value) and (self._is_read_only or is_plain(value)):
            self.slots.append(TensorSlot(name, value, _adapter_of(value)))
        elif is_array(value) and (self._is_read_only or value.size):
            key = len(self._arrays)
            self._arrays[key] = value
            self.slots.append(ArraySlot(name, self._arrays, key))
            return lambda: self._arrays[key]
        elif isinstance(value, dict):
            named = {key: self._visit(part, f"{name}[{key!r}]") for key, part in value.items()}
            return lambda: _updated(value, {key: part() for key, part in named.items()})
        elif isinstance(value, (tuple, list)):
            # A lone argument has the same name as it would have without its tuple.
            names = [name] if len(value) == 1 else [f"{name}[{n}]" for n in range(len(value))]
            parts = [self._visit(*each) for each in zip(value, names)]
            return lambda: getattr(value, "_make", type(value))([part() for part in parts])
        elif dataclasses.is_dataclass(value) and not isinstance(value, type):
            before, fields = len(self._arrays), self._visit(fields_of(value), name)
            if len(self._arrays) > before:  # A tensor is overwritten, but an array is replaced.
                return lambda: with_fields(value, fields())
        return lambda: value


def _updated(original: dict[Any, Any], parts: dict[Any, Any]) -> dict[Any, Any]:
    changed = copy.copy(original)
    changed.update(parts)
    return changed


def _readable(value: Any) -> Any:
    if dataclasses.is_dataclass(value) and not isinstance(value, (type, Mapping)):
        return fields_of(value)
    if type(value).__name__ == "OrtValue":
        return value.numpy()
    is_number = isinstance(value, (int, float)) or getattr(value, "shape", None) == ()
    if is_number and "numpy" in sys.modules and not (is_tensor(value) or is_array(value)):
        return sys.modules["numpy"].asarray(value)
    return dict(value) if isinstance(value, Mapping) else value


def _adapter_of(tensor: Any) -> Any:
    adapters = importlib.import_module("..frameworks", __package__).ADAPTERS
    packages = (kind.__module__.partition(".")[0] for kind in type(tensor).__mro__)
    name = next(each for each in packages if each in adapters)
    return adapters[name](sys.modules[name])
