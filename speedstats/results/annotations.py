"""Markers for `typing.Annotated` that say how a field of a record is written in a file.

`schemas/generate.py` builds the published JSON Schemas from them. msgspec ignores them, so it does
not repeat the checks of the schema.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, NamedTuple, TypeVar, get_args, get_origin, get_type_hints

Marker = TypeVar("Marker")

ONE_OR_MORE = "one or more"
"""Marks a tuple that may also be written as a single value."""
NOT_IN_FILE = "not in file"
"""Marks a field that the program sets."""
REQUIRED = "required"
"""Marks a field that a file must have, although the record has a default for it."""


class Schema:
    """JSON Schema keywords for a type, such as `Schema(minimum=1)`."""

    def __init__(self, **keywords: object) -> None:
        self.keywords = keywords


@dataclass(frozen=True)
class Key:
    """The field's name in the file, if it differs from its name in the record."""

    name: str


@dataclass(frozen=True)
class WrittenAs:
    """The file holds a value of another type. `parse` converts it, or raises InputError."""

    hint: Any
    parse: Callable[[Any], Any]


class Field(NamedTuple):
    name: str
    hint: Any


@cache
def fields_by_key(record: type) -> dict[str, Field]:
    """Return the fields of a dataclass or TypedDict that a file may hold."""
    fields = {}
    for name, hint in get_type_hints(record, include_extras=True).items():
        _, markers = unwrap(hint)
        if NOT_IN_FILE not in markers:
            key = find_marker(markers, Key) or Key(name)
            fields[key.name] = Field(name, hint)
    return fields


def unwrap(hint: Any) -> tuple[Any, list[Any]]:
    """Split a type hint into the plain type and its markers."""
    plain, *markers = get_args(hint) if get_origin(hint) is Annotated else [hint]
    return plain, markers


def find_marker(markers: list[Any], kind: type[Marker]) -> Marker | None:
    return next((marker for marker in markers if isinstance(marker, kind)), None)
