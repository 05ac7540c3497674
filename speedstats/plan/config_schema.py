"""Checks a configuration against `schemas/config.schema.json`, and explains what is wrong."""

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


def faults(document: Any) -> list[str]:
    """Return one line for each fault in the document. Each line starts with the key's path."""
    import jsonschema

    errors = jsonschema.Draft7Validator(schema()).iter_errors(document)
    return [line for error in errors for line in _explain(error)][:MAX_FAULTS]


def key_path(steps: Iterable[str | int]) -> str:
    return json_path(steps).removeprefix("$").removeprefix(".")


def suggest(word: str, known: Iterable[str]) -> str:
    """Return a sentence that suggests the closest known word, or lists all if none is close."""
    by_lower = {each.lower(): each for each in known}
    if close := difflib.get_close_matches(word.lower(), by_lower, 1):
        return f"Did you mean {by_lower[close[0]]}?"
    return f"Use {', '.join(by_lower.values())}."


def _explain(error: Any) -> Iterator[str]:
    steps, found = [*error.absolute_path], error.instance
    if error.validator == "additionalProperties":
        known = error.schema["properties"]
        for key in (key for key in found if key not in known):
            yield f"{key_path([*steps, key])}: unknown key. {suggest(key, known)}"
    elif error.validator == "enum":
        hint = suggest(str(found), error.validator_value)
        yield f"{key_path(steps)}: {reprlib.repr(found)} is unknown. {hint}"
    else:
        message = error.message.replace(repr(found), reprlib.repr(found), 1)
        message = message.replace("of type 'object'", "a table")
        description = error.schema.get("description", "")
        yield f"{key_path(steps) or 'At the top'}: {message}. {description}".strip()
