"""Giving one side the other's weights and inputs, since equal seeds do not give equal numbers.

Each rank writes two files: its tensors' raw bytes, and a list of them in JSON.
"""

from __future__ import annotations

import json
import os
import re
import zlib
from typing import Dict, Iterator, List, NamedTuple

from ..protocol import TensorInfo, Weights
from .slots import Slot

Slots = Dict[str, List[Slot]]
"""The keys are those of `Weights.tensors`."""
_SHARED_KIND = "parameters"
"""These are equal on all ranks under DDP, so only rank 0 stores them."""


class _Stored(NamedTuple):
    info: TensorInfo
    offset: int
    size: int


def describe(slots: Slots, with_checksum: bool) -> Weights:
    checksum = 0
    for own in slots.values() if with_checksum else ():
        for slot in own:
            checksum = zlib.crc32(slot.read(), checksum)
    return Weights({kind: [slot.info for slot in own] for kind, own in slots.items()}, checksum)


def save(slots: Slots, folder: str, rank: int) -> None:
    with open(_path(folder, rank, "bin"), "wb") as file:
        index = {
            kind: [_Stored(slot.info, file.tell(), file.write(slot.read())) for slot in own]
            for kind, own in slots.items()
            if not (rank and kind == _SHARED_KIND)
        }
    with open(_path(folder, rank, "json"), "w") as listing:
        json.dump(index, listing, default=vars)


def load(slots: Slots, folder: str, rank: int) -> None:
    """Fill each tensor that has a counterpart in the files. The rest keep their values."""
    for kind, own in slots.items():
        writer = 0 if kind == _SHARED_KIND else rank
        with open(_path(folder, writer, "json")) as listing:
            entries = json.load(listing).get(kind, ())
        stored = [_Stored(TensorInfo(**info), *place) for info, *place in entries]
        with open(_path(folder, writer, "bin"), "rb") as file:
            for slot, entry in _pairs(own, stored):
                data = bytearray(entry.size)
                file.seek(entry.offset)
                file.readinto(data)
                slot.write(data, entry.info.dtype)


def _pairs(own: list[Slot], stored: list[_Stored]) -> Iterator[tuple[Slot, _Stored]]:
    """Match tensors by name, or by order if the names differ and nothing else does."""
    by_name = {entry.info.name: entry for entry in stored}
    is_renamed = by_name.keys() != {slot.info.name for slot in own} or len(by_name) < len(stored)
    by_order = is_renamed and [_layout(s.info) for s in own] == [_layout(e.info) for e in stored]
    for position, slot in enumerate(own):
        entry = stored[position] if by_order else by_name.get(slot.info.name)
        if entry and _layout(entry.info) == _layout(slot.info):
            yield slot, entry


def _layout(info: TensorInfo) -> tuple[list[int], str]:
    """Types that differ only in their precision are converted."""
    return info.shape, re.sub(r"^(b(?=float)|u(?=int))|\d+$", "", info.dtype)


def _path(folder: str, rank: int, suffix: str) -> str:
    return os.path.join(folder, f"rank{rank}.{suffix}")
