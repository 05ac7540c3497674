"""The tensors that a function or module carries with it: labels, masks and the like."""

from __future__ import annotations

import functools
import types
from typing import Any, Iterator

from .tensors import is_tensor

_DEEPEST = 12
_MOST_OBJECTS = 100_000
_NOT_THE_USERS = ("torch", "oneflow", "numpy", "builtins", "logging", "threading", "typing")
# This is a framework's own bookkeeping, which differs between frameworks and holds no input.
_BOOKKEEPING = ("_ddp", "_bucket", "_param_", "_flat_weights", "_forward_", "_backward_")


def captured_tensors(roots: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Yield each tensor once, under the shortest path to it."""
    level = list(roots.items())
    seen: dict[int, Any] = {}
    for _ in range(_DEEPEST):
        below: list[tuple[str, Any]] = []
        for name, value in level:
            if id(value) in seen or len(seen) > _MOST_OBJECTS:
                continue
            if is_tensor(value):
                yield name, value
            seen[id(value)] = value
            below += [(f"{name}.{key}", part) for key, part in _parts(value)]
        level = below


def _parts(value: Any) -> list[tuple[Any, Any]]:
    if isinstance(value, dict):
        return [(k if isinstance(k, (str, int)) else "", v) for k, v in value.items()]
    if isinstance(value, (tuple, list)):
        return list(enumerate(value))
    if isinstance(value, functools.partial):
        return [("func", value.func), ("args", value.args), ("keywords", value.keywords)]
    if isinstance(value, types.MethodType):
        return [("self", value.__self__), ("func", value.__func__)]
    if isinstance(value, types.FunctionType):
        return _held_by_function(value) if _is_users(value) else []
    is_module = hasattr(type(value), "named_parameters")
    if isinstance(value, type) or is_tensor(value) or not (is_module or _is_users(type(value))):
        return []
    own = getattr(value, "__dict__", {}).items()
    methods = [
        item for kind in type(value).__mro__ if _is_users(kind) for item in vars(kind).items()
    ]
    return [
        *((key, part) for key, part in own if not key.startswith(_BOOKKEEPING)),
        *((key, part) for key, part in methods if key != "__init__"),
    ]


def _held_by_function(function: types.FunctionType) -> list[tuple[Any, Any]]:
    code = function.__code__
    held = [(name, function.__globals__.get(name)) for name in _names_in(code)]
    for name, cell in zip(code.co_freevars, function.__closure__ or ()):
        try:
            held.append((name, cell.cell_contents))
        except ValueError:  # The variable is not assigned yet.
            continue
    return [*held, ("defaults", function.__defaults__), ("keywords", function.__kwdefaults__)]


def _names_in(code: types.CodeType) -> list[str]:
    """Return the names sorted, since Python versions order them differently."""
    inner = [n for c in code.co_consts if isinstance(c, types.CodeType) for n in _names_in(c)]
    return sorted({*code.co_names, *inner})


def _is_users(defined: Any) -> bool:
    return str(defined.__module__).partition(".")[0] not in _NOT_THE_USERS
