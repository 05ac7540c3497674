"""Checks a document against `schemas/result.schema.json`."""

import json
import re
import reprlib
from collections.abc import Iterable
from functools import cache
from itertools import islice
from typing import Any

import jsonschema_rs

from speedstats.core.paths import bundled

MAX_FAULTS = 50


@cache
def schema() -> Any:
    return json.loads((bundled("schemas") / "result.schema.json").read_bytes())


def faults(document: Any) -> list[str]:
    """Return one line for each fault in the document. Each line starts with a JSON path."""
    if _fast_validator().is_valid(document):
        return []
    return _list_faults(document) or [f"$: {next(_fast_validator().iter_errors(document)).message}"]


@cache
def _fast_validator() -> jsonschema_rs.Draft7Validator:
    return jsonschema_rs.Draft7Validator(schema())


def _list_faults(document: Any) -> list[str]:
    # jsonschema is far slower, but its messages are clearer.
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
