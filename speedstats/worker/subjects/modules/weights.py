"""Giving one side the other's weights and inputs, since equal seeds do not give equal numbers.

Each rank writes two files: its tensors' raw bytes, and a list of them in JSON.
"""

from __future__ import annotations

import json
import os
import zlib
from typing import Any, Iterator

from ...protocol import TensorInfo, Weights
from .captured import captured_tensors
from .model import Model
from .tensors import is_broadcast, tensors_in

_SHARED_KIND = "parameters"
"""These are equal on all ranks under DDP, so only rank 0 stores them."""


def _tensors_by_kind(model: Model) -> dict[str, list[tuple[str, Any]]]:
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


def describe(model: Model, with_checksum: bool) -> Weights:
    kinds = _tensors_by_kind(model)
    checksum = 0
    for found in kinds.values() if with_checksum else ():
        for _, tensor in found:
            checksum = zlib.crc32(model.adapter.to_bytes(tensor), checksum)
    return Weights({kind: _described(found) for kind, found in kinds.items()}, checksum)


def save(model: Model, folder: str) -> None:
    kinds = _tensors_by_kind(model)
    if model.adapter.rank:
        del kinds[_SHARED_KIND]
    index: dict[str, list[tuple[TensorInfo, int]]] = {kind: [] for kind in kinds}
    with open(_path(folder, model.adapter.rank, "bin"), "wb") as file:
        for kind, found in kinds.items():
            for info, (_, tensor) in zip(_described(found), found):
                index[kind].append((info, file.tell()))
                file.write(model.adapter.to_bytes(tensor))
    with open(_path(folder, model.adapter.rank, "json"), "w") as listing:
        json.dump(index, listing, default=vars)


def load(model: Model, folder: str) -> None:
    """Fill each tensor that has a counterpart in the files. The rest keep their values."""
    for kind, own in _tensors_by_kind(model).items():
        rank = 0 if kind == _SHARED_KIND else model.adapter.rank
        with open(_path(folder, rank, "json")) as listing:
            stored = [(TensorInfo(**info), offset) for info, offset in json.load(listing)[kind]]
        with open(_path(folder, rank, "bin"), "rb") as file, model.adapter.framework.no_grad():
            for tensor, offset in _pairs(own, stored):
                data = bytearray(tensor.numel() * tensor.element_size())
                file.seek(offset)
                file.readinto(data)
                model.adapter.fill_from_bytes(tensor, data)


def _pairs(
    own: list[tuple[str, Any]], stored: list[tuple[TensorInfo, int]]
) -> Iterator[tuple[Any, int]]:
    """Match tensors to offsets by name, or by order if the names differ and nothing else does."""
    described = _described(own)
    by_name = {info.name: (info, offset) for info, offset in stored}
    is_renamed = by_name.keys() != {name for name, _ in own} or len(by_name) < len(stored)
    by_order = is_renamed and [*map(_layout, described)] == [_layout(info) for info, _ in stored]
    for position, info in enumerate(described):
        entry = stored[position] if by_order else by_name.get(info.name)
        if entry and _layout(entry[0]) == _layout(info):
            yield own[position][1], entry[1]


def _layout(info: TensorInfo) -> tuple[list[int], str]:
    return info.shape, info.dtype


def _described(found: list[tuple[str, Any]]) -> list[TensorInfo]:
    return [TensorInfo(name, list(t.shape), str(t.dtype).rpartition(".")[2]) for name, t in found]


def _is_plain(tensor: Any) -> bool:
    """Tell whether its values can be read and written as one run of bytes."""
    if "Uninitialized" in type(tensor).__name__ or getattr(tensor, "is_sparse", False):
        return False
    return bool(tensor.numel()) and not is_broadcast(tensor) and bool(tensor.is_leaf)


def _path(folder: str, rank: int, suffix: str) -> str:
    return os.path.join(folder, f"rank{rank}.{suffix}")
