"""Checking a configuration against `schemas/config.schema.json`, in words for its author."""

import difflib
import functools
import json
import reprlib
from collections.abc import Iterable, Iterator
from typing import Any

from speedstats.core.paths import bundled
from speedstats.results.schema import MAX_FAULTS, json_path


@functools.cache
def schema() -> Any:
    return json.loads((bundled("schemas") / "config.schema.json").read_bytes())


def axis_names() -> set[str]:
    return set(schema()["definitions"]["Axes"]["properties"])


def faults(document: Any) -> list[str]:
    """A line for each, which opens with its place."""
    import jsonschema

    errors = jsonschema.Draft7Validator(schema()).iter_errors(document)
    return [line for error in errors for line in _lines(error)][:MAX_FAULTS]


def place(steps: Iterable[str | int]) -> str:
    return json_path(steps).removeprefix("$").removeprefix(".")


def nearest(word: str, known: Iterable[str]) -> str:
    """A sentence with the likeliest of those that would do, or else all of them."""
    by_lower = {each.lower(): each for each in known}
    close = difflib.get_close_matches(word.lower(), by_lower, 1)
    return (
        f"Did you mean {by_lower[close[0]]}?" if close else f"Use {', '.join(by_lower.values())}."
    )


def _lines(error: Any) -> Iterator[str]:
    steps, found = [*error.absolute_path], error.instance
    if error.validator == "additionalProperties":
        known = error.schema["properties"]
        for key in (key for key in found if key not in known):
            yield f"{place([*steps, key])}: unknown key. {nearest(key, known)}"
    elif error.validator == "enum":
        hint = nearest(str(found), error.validator_value)
        yield f"{place(steps)}: {reprlib.repr(found)} is unknown. {hint}"
    else:
        message = error.message.replace(repr(found), reprlib.repr(found), 1)
        message = message.replace("of type 'object'", "a table")
        meaning = error.schema.get("description", "")
        yield f"{place(steps) or 'At the top'}: {message}. {meaning}".strip()
