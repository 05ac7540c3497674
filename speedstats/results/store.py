"""Saving and loading a result. Both check it against the schema."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from speedstats.core import decoding
from speedstats.core.errors import InputError
from speedstats.core.files import write_atomically
from speedstats.results import schema
from speedstats.results.records import FORMAT_VERSION, Result

Document = dict[str, Any]

_valid_cases: set[int] = set()
"""Hashes of the last saved cases. A run saves after each case, and only that one needs checking."""


def save(result: Result, path: Path) -> None:
    """Replace the file atomically. An invalid result is a bug: it raises ValueError."""
    head = msgspec.json.decode(encode(replace(result, cases=())))
    cases = [encode(case) for case in result.cases]
    changed = [msgspec.json.decode(case) for case in cases if hash(case) not in _valid_cases]
    if schema.faults(head | {"cases": changed}):
        # The paths must count every case, not just the changed ones.
        faults = schema.faults(to_document(result))
        raise ValueError(_listed("The result does not fit its schema:", faults))
    _valid_cases.clear()
    _valid_cases.update(map(hash, cases))
    content = msgspec.json.encode(head | {"cases": [msgspec.Raw(case) for case in cases]})
    try:
        write_atomically(path, content + b"\n")
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror}. "
            "Check that its folder exists, has room and may be written to."
        ) from error


def load(path: Path) -> Result:
    return parse(decoding.read_text(path), path)


def parse(text: str, path: Path) -> Result:
    """`path` is what messages call it."""
    return from_document(decoding.parse_json(text, path), path)


def from_document(document: Any, path: Path) -> Result:
    _check(document, path)
    # The schema has checked the types. Being lax lets 2.0 be an integer, as it is there.
    try:
        return msgspec.convert(document, Result, strict=False)
    except msgspec.ValidationError as error:
        raise _invalid(path, [str(error)]) from error


def load_document(path: Path) -> Document:
    """The file's checked JSON, with the fields that this version does not know."""
    document: Document = decoding.parse_json(decoding.read_text(path), path)
    _check(document, path)
    return document


def _check(document: object, path: Path) -> None:
    _require_known_format(document, path)
    if faults := schema.faults(document):
        raise _invalid(path, faults)


def to_document(result: Result) -> Document:
    document: Document = msgspec.json.decode(encode(result))
    return document


def encode(record: object) -> bytes:
    try:
        return msgspec.json.encode(record, enc_hook=_plain_number)
    except UnicodeEncodeError:
        # A path or variable with undecodable bytes must not cost the run its result.
        builtins = msgspec.to_builtins(record, enc_hook=_plain_number)
        return json.dumps(builtins, ensure_ascii=False).encode(errors="replace")


def _plain_number(value: Any) -> Any:
    """NumPy's scalars pass for floats everywhere but in the encoder."""
    if hasattr(value, "item"):
        return value.item()
    raise TypeError(f"A result cannot hold a {type(value).__name__}.")


def _require_known_format(document: object, path: Path) -> None:
    if not isinstance(document, dict) or not document.keys() & {"format_version", "cases"}:
        raise InputError(
            f"{path} is not a speedstats result: it has no `format_version` at the top. "
            "Name a file that `speedstats compare --out FILE` wrote. "
            "For another tool's, `speedstats diff --out FILE` writes one."
        )
    version = document.get("format_version")
    if type(version) is not int or version == FORMAT_VERSION:
        return
    found = f"{path} has format version {version}, and this speedstats reads {FORMAT_VERSION}."
    if version > FORMAT_VERSION:
        raise InputError(f"{found} The file is too new: upgrade speedstats.")
    raise InputError(f"{found} The file is too old: repeat the run to get a new one.")


def _invalid(path: Path, faults: list[str]) -> InputError:
    listed = _listed(f"{path} is not a valid result:", faults)
    return InputError(f"{listed}\nMend these fields, or repeat the run that wrote the file.")


def _listed(title: str, faults: list[str]) -> str:
    return "\n  ".join([title, *faults])
