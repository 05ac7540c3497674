"""Checks a document against `schemas/result.schema.json`."""

import json
import re
import reprlib
from collections.abc import Callable, Iterable
from copy import deepcopy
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
    """Return one line for each fault in the document. Each line starts with a JSON path."""
    try:
        _fast_check()(document)
    except fastjsonschema.JsonSchemaValueException as first:
        return _list_faults(document) or [f"$: {first.message}"]
    return []


@cache
def _fast_check() -> Callable[[Any], object]:
    # Compiling rewrites the schema's references, so it gets a copy.
    check: Callable[[Any], object] = fastjsonschema.compile(deepcopy(schema()), use_default=False)
    return check


def _list_faults(document: Any) -> list[str]:
    # jsonschema is over ten times slower than fastjsonschema, but it finds more than one fault.
    import jsonschema

    errors = list(
        islice(jsonschema.Draft7Validator(schema()).iter_errors(document), MAX_FAULTS + 1)
    )
    lines = [
        f"{json_path(error.absolute_path)}: "
        + error.message.replace(repr(error.instance), _short_repr(error.instance), 1)
        for error in errors[:MAX_FAULTS]
    ]
    return [*lines, "and more"] if len(errors) > MAX_FAULTS else lines


def _short_repr(value: Any) -> str:
    return json.dumps(value) if value is None or isinstance(value, bool) else reprlib.repr(value)


def json_path(steps: Iterable[str | int]) -> str:
    # A key that is not an identifier is quoted. This also escapes its control characters.
    return "$" + "".join(
        f".{step}" if re.fullmatch(r"[A-Za-z_]\w*", str(step)) else f"[{_short_repr(step)}]"
        for step in steps
    )
