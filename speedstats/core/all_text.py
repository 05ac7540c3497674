"""Changing every piece of text in nested records, lists and dictionaries."""

import dataclasses
import operator
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, get_args, get_type_hints

Value = TypeVar("Value")


def map_text(value: Value, change: Callable[[str], str]) -> Value:
    """Return the value with each text changed, or the same object if no text changed.

    A record's field is passed over if its type cannot hold free text, as a `Literal` cannot.
    """
    changed = cache(change)

    def visit(old: Any) -> Any:
        kind: type = type(old)
        if kind is str:
            return old if (text := changed(old)) == old else text
        if kind in (tuple, list):
            items = [*map(visit, old)]
            return old if all(map(operator.is_, items, old)) else kind(items)
        if kind is dict:
            pairs = [*old.items()]
            return old if (new := visit(pairs)) is pairs else dict(new)
        changes = {
            name: now
            for name in _text_fields(kind)
            if (before := getattr(old, name)) and (now := visit(before)) is not before
        }
        if changes and isinstance(old, tuple):
            return old._replace(**changes)  # type: ignore[attr-defined]
        return dataclasses.replace(old, **changes) if changes else old

    mapped: Value = visit(value)
    return mapped


@cache
def _text_fields(kind: type) -> tuple[str, ...]:
    hints = get_type_hints(kind) if _is_record(kind) else {}
    return tuple(name for name, hint in hints.items() if _holds_text(hint))


def _is_record(kind: Any) -> bool:
    return isinstance(kind, type) and (dataclasses.is_dataclass(kind) or hasattr(kind, "_fields"))


def _holds_text(hint: Any) -> bool:
    if _is_record(hint):
        return bool(_text_fields(hint))
    return hint in (str, Any) or any(map(_holds_text, get_args(hint)))
