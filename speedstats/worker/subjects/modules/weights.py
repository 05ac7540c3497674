"""Giving one side the other's weights and inputs, since equal seeds do not give equal numbers.

Each rank's tensors go into one file: a line of JSON that lists them, then their raw bytes.
"""

from __future__ import annotations

import json
import os
import zlib
from typing import Any, Iterator

from .captured import captured_tensors
from .model import Model
from .tensors import is_broadcast, tensors_in

_SHARED_KIND = "parameters"
"""Equal on all ranks under DDP, so only rank 0 stores them."""


def leading_shape(inputs: Any) -> list[int] | None:
    return next((list(tensor.shape) for _, tensor in tensors_in(inputs)), None)


def tensors_by_kind(model: Model) -> dict[str, list[tuple[str, Any]]]:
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
        kind: [(name, tensor) for name, tensor in found if _is_plain(tensor)]
        for kind, found in kinds.items()
    }


def listing(model: Model, with_checksum: bool) -> dict[str, Any]:
    """Each kind's names, shapes and types, and a checksum of all the values."""
    kinds = tensors_by_kind(model)
    checksum = 0
    for found in kinds.values() if with_checksum else ():
        for _, tensor in found:
            checksum = zlib.crc32(model.adapter.to_bytes(tensor), checksum)
    return {"checksum": checksum, **{kind: _described(found) for kind, found in kinds.items()}}


def export(model: Model, folder: str) -> None:
    kinds = tensors_by_kind(model)
    if model.adapter.rank:
        del kinds[_SHARED_KIND]
    index = {
        kind: [[*entry, t.numel() * t.element_size()] for entry, (_, t) in zip(_described(f), f)]
        for kind, f in kinds.items()
    }
    with open(_path(folder, model.adapter.rank), "wb") as file:
        file.write(json.dumps(index).encode() + b"\n")
        for found in kinds.values():
            for _, tensor in found:
                file.write(model.adapter.to_bytes(tensor))


def import_(model: Model, folder: str) -> None:
    """Fill each tensor that has a counterpart in the files. The rest keep their values."""
    for kind, own in tensors_by_kind(model).items():
        rank = 0 if kind == _SHARED_KIND else model.adapter.rank
        with open(_path(folder, rank), "rb") as file, model.adapter.framework.no_grad():
            stored = _stored(json.loads(file.readline()), file.tell())[kind]
            for tensor, (offset, size) in _pairs(own, stored):
                data = bytearray(size)
                file.seek(offset)
                file.readinto(data)
                model.adapter.fill_from_bytes(tensor, data)


def _stored(index: dict[str, Any], offset: int) -> dict[str, list[Any]]:
    """The index with each size turned into `(offset, size)`."""
    placed: dict[str, list[Any]] = {kind: [] for kind in index}
    for kind, entries in index.items():
        for name, shape, dtype, size in entries:
            placed[kind].append((name, shape, dtype, (offset, size)))
            offset += size
    return placed


def _pairs(own: list[tuple[str, Any]], stored: list[Any]) -> Iterator[tuple[Any, Any]]:
    """By name, or by order where the names differ and nothing else does."""
    described = _described(own)
    by_name = {entry[0]: entry for entry in stored}
    is_renamed = by_name.keys() != {name for name, _ in own} or len(by_name) < len(stored)
    by_order = is_renamed and [e[1:3] for e in described] == [list(e[1:3]) for e in stored]
    for position, (name, shape, dtype) in enumerate(described):
        entry = stored[position] if by_order else by_name.get(name)
        if entry and entry[1:3] == (shape, dtype):
            yield own[position][1], entry[3]


def _described(found: list[tuple[str, Any]]) -> list[list[Any]]:
    return [[name, list(t.shape), str(t.dtype).rpartition(".")[2]] for name, t in found]


def _is_plain(tensor: Any) -> bool:
    """Whether its values can be read and written as one run of bytes."""
    if "Uninitialized" in type(tensor).__name__ or getattr(tensor, "is_sparse", False):
        return False
    return bool(tensor.numel()) and not is_broadcast(tensor) and bool(tensor.is_leaf)


def _path(folder: str, rank: int) -> str:
    return os.path.join(folder, f"rank{rank}")
