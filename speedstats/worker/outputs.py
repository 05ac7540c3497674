"""Reducing what a plain callable returns to numbers that the sides can compare.

Nothing is computed here with the value's own library, which could start its threads.
"""

from __future__ import annotations

import dataclasses
import itertools
import math
from collections.abc import Mapping
from typing import Any, Iterator

from .protocol import Output

MAX_OUTPUTS = 64
_MAX_NUMBERS = 2048
_MAX_PARTS = 10_000
_MAX_DEPTH = 8


def outputs_of(value: Any) -> list[Output]:
    """List the tensors, arrays and numbers in a value. One that cannot be read gives none."""
    try:
        found = filter(None, itertools.islice(_walk(value, "the result", 0), _MAX_PARTS))
        return list(itertools.islice(found, MAX_OUTPUTS))
    except Exception:  # The check must never be what makes a workload fail.
        return []


def _walk(value: Any, name: str, depth: int) -> Iterator[Output | None]:
    """Yield once for each part that is visited, so that the caller can limit the work."""
    yield _output(value, name)
    if depth < _MAX_DEPTH and not _is_numbers(value):
        for suffix, part in _parts(value):
            yield from _walk(part, name + suffix, depth + 1)


def _parts(value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, Mapping):
        yield from ((f"[{k!r}]", v) for k, v in value.items() if isinstance(k, (str, int)))
    elif isinstance(value, (tuple, list)):
        yield from ((f"[{number}]", part) for number, part in enumerate(value))
    elif dataclasses.is_dataclass(value) and not isinstance(value, type):
        yield from ((f".{f.name}", getattr(value, f.name)) for f in dataclasses.fields(value))


def _is_numbers(value: Any) -> bool:
    is_sequence = isinstance(value, (tuple, list)) and bool(value)
    return is_sequence and all(isinstance(each, (int, float)) for each in value)


def _output(value: Any, name: str) -> Output | None:
    if isinstance(value, (int, float)):
        shape, flat = [], [value]
    elif _is_numbers(value):
        shape, flat = [len(value)], value
    elif all(hasattr(type(value), each) for each in ("dtype", "reshape", "tolist")):
        if isinstance(value, Mapping):
            return None
        shape, flat = list(value.shape), value.reshape(-1)
    else:
        return None
    # An odd stride does not fall on the same column of every row.
    taken = flat[:: (len(flat) // _MAX_NUMBERS) | 1]
    numbers = taken.tolist() if hasattr(taken, "tolist") else taken
    return Output(
        name=name,
        shape=shape,
        dtype=str(getattr(value, "dtype", "")),
        is_exact=all(isinstance(each, int) for each in numbers),
        values=[float(each) if math.isfinite(each) else None for each in numbers],
    )
