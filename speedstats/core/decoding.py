"""Reading a file as text, and text as JSON, within stated limits."""

import codecs
import gzip
import io
import json
import re
import zlib
from pathlib import Path
from typing import Any, NoReturn

import msgspec

from speedstats.core.errors import InputError

MAX_BYTES = 256 * 2**20
"""This limits a file both as it is stored and after it is decompressed."""
MAX_DEPTH = 100

_CONTAINERS = frozenset({dict, list})
_CHUNK_BYTES = 2**20
_GZIP_MAGIC = b"\x1f\x8b"
FETCH_AGAIN = "Copy it again from its source, or repeat the run that wrote it."
_STRING_OR_NOT_FINITE = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"?|(-?(?:NaN|nan|Infinity|inf)\b)')


def read_text(path: Path) -> str:
    """Read a UTF-8, UTF-16 or UTF-32 file, gzipped or not. It may be a pipe."""
    return to_text(_read_bytes(path), path)


def to_text(content: bytes, path: Path) -> str:
    if content.startswith(_GZIP_MAGIC):
        content = _unpack(content, path)
    text = _decode(content, path)
    if not text or text.isspace():
        raise InputError(f"{path} is empty. {FETCH_AGAIN}")
    return text


def parse_json(text: str, path: Path) -> Any:
    """Parse standard JSON only, so every number that comes back is finite."""
    try:
        document = msgspec.json.decode(text)
    except RecursionError:
        raise _too_deep(path) from None
    except msgspec.DecodeError as error:
        raise InputError(f"{path} {_json_fault(text, error)}") from error
    if _depth(document) > MAX_DEPTH:
        raise _too_deep(path)
    return document


def parse_loose_json(text: str, path: Path) -> Any:
    """Other tools write NaN and infinities, which come back as the text `NaN`."""
    try:
        return parse_json(text, path)
    except InputError:
        quoted = _STRING_OR_NOT_FINITE.sub(lambda m: '"NaN"' if m[1] else m[0], text)
        if quoted == text:
            raise
    return parse_json(quoted, path)


def _read_bytes(path: Path) -> bytes:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file in it.")
    try:
        with path.open("rb") as file:
            return _read_within_limit(file, path)
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Check the path.") from None
    except OSError as error:
        raise InputError(
            f"Cannot read {path}: {error.strerror}. Check the path and its permissions."
        ) from error


def _unpack(content: bytes, path: Path) -> bytes:
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(content)) as file:
            return _read_within_limit(file, path)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path} is a damaged gzip file ({error}). {FETCH_AGAIN}") from error


def _read_within_limit(file: io.BufferedIOBase, path: Path) -> bytes:
    content = io.BytesIO()
    while chunk := file.read(_CHUNK_BYTES):
        content.write(chunk)
        if content.tell() > MAX_BYTES:
            raise InputError(
                f"{path} holds more than the limit of {MAX_BYTES // 2**20} MiB of text. "
                "Check that it is the right file, or split the run into smaller ones."
            )
    return content.getvalue()


def _decode(content: bytes, path: Path) -> str:
    # This goes by the byte-order mark or else by where the zero bytes are, so it suits any text.
    encoding = json.detect_encoding(content)
    try:
        return codecs.getincrementaldecoder(encoding)().decode(content, final=True)
    except UnicodeError as error:
        raise InputError(
            f"{path} is not {encoding.upper().removesuffix('-SIG')} text: it is binary, "
            "cut short or in another encoding. Check that it is the right file, "
            "and save it as UTF-8."
        ) from error


def _json_fault(text: str, cause: msgspec.DecodeError) -> str:
    """Parse again with the standard library, which is slower but names the line."""
    try:
        json.loads(text, parse_constant=_refuse_constant)
    except _NotFinite as constant:
        return f"holds {constant}, which JSON does not allow. Write a number or null in its place."
    except json.JSONDecodeError as error:
        if "truncated" in str(cause) or error.pos >= len(text.rstrip()):
            return f"is cut short: its JSON stops at line {error.lineno}. {FETCH_AGAIN}"
        return (
            f"is not JSON: {error.msg} (line {error.lineno}, column {error.colno}). "
            "Check that it is the right file, or fix that line."
        )
    except (ValueError, RecursionError):
        pass  # The first parser's message covers an enormous integer or very deep nesting.
    return f"holds a value that cannot be read ({cause}). Fix or remove that value."


class _NotFinite(Exception):
    pass


def _refuse_constant(name: str) -> NoReturn:
    raise _NotFinite(name)


def _depth(document: Any) -> int:
    depth, level = 0, [document]
    while level := [each for each in level if type(each) in _CONTAINERS]:
        depth += 1
        inner = (each.values() if type(each) is dict else each for each in level)
        # Most of a result is lists of samples, which are passed over in one go.
        level = [
            item for own in inner if not _CONTAINERS.isdisjoint(map(type, own)) for item in own
        ]
    return depth


def _too_deep(path: Path) -> InputError:
    return InputError(
        f"{path} is nested more than the limit of {MAX_DEPTH} levels deep. "
        "Check that it is the right file."
    )
