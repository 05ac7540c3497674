"""Checking a document against `schemas/result.schema.json`."""

import json
import re
import reprlib
from collections.abc import Callable, Iterable
from functools import cache
from itertools import islice
from typing import Any

import fastjsonschema

from speedstats.core.paths import bundled

MAX_FAULTS = 50


@cache
def schema() -> Any:
    return json.loads((bundled("schemas") / "result.schema.json").read_bytes())


def faults(document: Any) -> list[str]:
    """A line for each fault, which opens with its JSON path. Empty for a valid document."""
    try:
        _fast_check()(document)
    except fastjsonschema.JsonSchemaValueException as first:
        return _list_faults(document) or [f"$: {first.message}"]
    return []


@cache
def _fast_check() -> Callable[[Any], object]:
    # A copy, since compiling rewrites the references in it.
    copy = json.loads(json.dumps(schema()))
    check: Callable[[Any], object] = fastjsonschema.compile(copy, use_default=False)
    return check


def _list_faults(document: Any) -> list[str]:
    # Over ten times slower than the compiled check, but it goes on after the first fault.
    import jsonschema

    errors = list(
        islice(jsonschema.Draft7Validator(schema()).iter_errors(document), MAX_FAULTS + 1)
    )
    lines = [
        f"{json_path(error.absolute_path)}: "
        + error.message.replace(repr(error.instance), _short(error.instance), 1)
        for error in errors[:MAX_FAULTS]
    ]
    return lines + ["and more"] * (len(errors) > MAX_FAULTS)


def _short(value: Any) -> str:
    return json.dumps(value) if value is None or isinstance(value, bool) else reprlib.repr(value)


def json_path(steps: Iterable[str | int]) -> str:
    # Other keys are quoted, which also keeps a file's control characters off the terminal.
    return "$" + "".join(
        f".{step}" if re.fullmatch(r"[A-Za-z_]\w*", str(step)) else f"[{_short(step)}]"
        for step in steps
    )
