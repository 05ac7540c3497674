"""Saves and loads results. Both directions check the result against the schema."""

import json
from pathlib import Path
from typing import Any

import msgspec

from speedstats.core import decoding
from speedstats.core.errors import InputError
from speedstats.core.files import write_atomically
from speedstats.core.redaction import output_masker
from speedstats.results import schema
from speedstats.results.records import FORMAT_VERSION, Result
from speedstats.results.redacting import known_secrets, redacted
from speedstats.results.unknown_fields import with_unknown_fields

Document = dict[str, Any]


def save(result: Result, path: Path) -> None:
    """Replace the file atomically. An invalid result is a bug: it raises ValueError."""
    content = encode(result)
    if faults := schema.faults(msgspec.json.decode(content)):
        raise ValueError(_indented_list("The result does not fit its schema:", faults))
    try:
        write_atomically(path, content + b"\n")
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror}. "
            "Check that its folder exists, is writable and has free space."
        ) from error


def load(path: Path) -> Result:
    return parse(decoding.read_text(path), path)


def parse(text: str, path: Path) -> Result:
    """Read a result from JSON text. `path` is used only in error messages."""
    return from_document(decoding.parse_json(text, path), path)


def from_document(document: Any, path: Path) -> Result:
    return redacted(unmasked_from_document(document, path))


def unmasked_from_document(document: Any, path: Path) -> Result:
    """Check and convert a document as it was stored. What this returns must not be shown."""
    _check(document, path)
    # The schema has checked the types. It accepts 2.0 as an integer, which needs `strict=False`.
    try:
        return msgspec.convert(document, Result, strict=False)
    except msgspec.ValidationError as error:
        raise _invalid_result(path, [str(error)]) from error


def load_document(path: Path) -> Document:
    """Load, check and mask a result as plain JSON. It keeps fields that this version lacks."""
    document: Document = decoding.parse_json(decoding.read_text(path), path)
    stored = unmasked_from_document(document, path)
    known, mask = to_document(stored), output_masker(known_secrets(stored))
    shown = known if (masked := redacted(stored)) is stored else to_document(masked)
    merged: Document = with_unknown_fields(document, known, shown, mask)
    return merged


def _check(document: object, path: Path) -> None:
    _require_known_format(document, path)
    if faults := schema.faults(document):
        raise _invalid_result(path, faults)


def to_document(result: Result) -> Document:
    document: Document = msgspec.json.decode(encode(result))
    return document


def encode(record: object) -> bytes:
    try:
        return msgspec.json.encode(record, enc_hook=_plain_number)
    except UnicodeEncodeError:
        # Undecodable bytes in a path or variable must not stop the result from being saved.
        builtins = msgspec.to_builtins(record, enc_hook=_plain_number)
        return json.dumps(builtins, ensure_ascii=False).encode(errors="replace")


def _plain_number(value: Any) -> Any:
    """Convert a NumPy scalar, which msgspec cannot encode, to a Python number."""
    if hasattr(value, "item"):
        return value.item()
    raise TypeError(f"A result cannot hold a {type(value).__name__}.")


def _require_known_format(document: object, path: Path) -> None:
    if not isinstance(document, dict) or not document.keys() & {"format_version", "cases"}:
        raise InputError(
            f"{path} is not a speedstats result: it has no `format_version` at the top. "
            "Name a file that `speedstats compare --out FILE` wrote. "
            "To convert another tool's file, use `speedstats diff --out FILE`."
        )
    version = document.get("format_version")
    if type(version) is not int or version == FORMAT_VERSION:
        return
    found = f"{path} has format version {version}, and this speedstats reads {FORMAT_VERSION}."
    if version > FORMAT_VERSION:
        raise InputError(f"{found} The file is too new: upgrade speedstats.")
    raise InputError(f"{found} The file is too old: repeat the run to get a new one.")


def _invalid_result(path: Path, faults: list[str]) -> InputError:
    listed = _indented_list(f"{path} is not a valid result:", faults)
    return InputError(f"{listed}\nFix these fields, or repeat the run that wrote the file.")


def _indented_list(title: str, faults: list[str]) -> str:
    return "\n  ".join([title, *faults])
