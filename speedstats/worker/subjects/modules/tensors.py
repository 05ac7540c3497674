"""Tensors inside nested tuples, lists, dicts and dataclasses."""

from __future__ import annotations

import copy
import dataclasses
from typing import Any, Callable, Iterator


def is_tensor(value: Any) -> bool:
    return hasattr(type(value), "requires_grad") and hasattr(type(value), "detach")


def is_broadcast(tensor: Any) -> bool:
    """Tell whether several of its elements share one place in memory, as after `expand`."""
    if getattr(tensor, "is_sparse", False):
        return False
    return any(size > 1 and not step for size, step in zip(tensor.shape, tensor.stride()))


def is_plain(tensor: Any) -> bool:
    """Tell whether its values can be read and written as one run of bytes."""
    if "Uninitialized" in type(tensor).__name__ or getattr(tensor, "is_sparse", False):
        return False
    return bool(tensor.numel()) and not is_broadcast(tensor) and bool(tensor.is_leaf)


def tensors_in(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each tensor with its place, such as `name[0]['mask']`."""
    if is_tensor(value):
        yield name, value
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from tensors_in(item, f"{name}[{key!r}]" if isinstance(key, str) else name)
    elif isinstance(value, (tuple, list)):
        for index, item in enumerate(value):
            yield from tensors_in(item, f"{name}[{index}]")
    elif dataclasses.is_dataclass(value) and not isinstance(value, type):
        for field, item in fields_of(value).items():
            yield from tensors_in(item, f"{name}.{field}")


def leading_shape(value: Any) -> list[int] | None:
    return next((list(tensor.shape) for _, tensor in tensors_in(value)), None)


def map_tensors(value: Any, change: Callable[[Any], Any]) -> Any:
    if is_tensor(value):
        return change(value)
    if hasattr(value, "keys") and hasattr(value, "items"):
        return {key: map_tensors(item, change) for key, item in value.items()}
    if type(value).__name__ == "PackedSequence":  # Its batch sizes must stay on the CPU.
        return value._make(map_tensors(list(value), change))._replace(batch_sizes=value.batch_sizes)
    if type(value) in (tuple, list) or (isinstance(value, tuple) and hasattr(value, "_make")):
        return getattr(value, "_make", type(value))(map_tensors(item, change) for item in value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return with_fields(value, map_tensors(fields_of(value), change))
    return value


def fields_of(instance: Any) -> dict[str, Any]:
    """Return the fields of a dataclass that have a value, without copying them."""
    names = (field.name for field in dataclasses.fields(instance))
    return {name: getattr(instance, name) for name in names if hasattr(instance, name)}


def with_fields(original: Any, fields: dict[str, Any]) -> Any:
    """Copy a dataclass with new values, even if it is frozen. Its constructor is not called."""
    changed = copy.copy(original)
    for name, value in fields.items():
        object.__setattr__(changed, name, value)
    return changed
