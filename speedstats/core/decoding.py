"""Reading a file as text, and text as JSON, within stated limits."""

import codecs
import gzip
import io
import json
import re
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

import msgspec

from speedstats.core.errors import InputError

MAX_BYTES = 256 * 2**20
"""This limits a file both as it is stored and after it is decompressed."""
MAX_DEPTH = 100
MAX_CONTAINERS = 5_000_000
MAX_VALUES = 40_000_000

_CONTAINERS = frozenset({dict, list})
_CHUNK_BYTES = 2**20
_NOT_SPACE = re.compile(r"\S")
_GZIP_MAGIC = b"\x1f\x8b"
FETCH_AGAIN = "Copy it again from its source, or repeat the run that wrote it."
_NOT_FINITE_VALUE = re.compile(r"(?:NaN|nan|Infinity|inf)\s*[,\]}]")
_STRING_OR_NOT_FINITE = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"?|(-?(?:NaN|nan|Infinity|inf)\b)')


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    """Decode bytes that are not UTF-8. A detector would sometimes misread valid UTF-8 instead."""
    if not isinstance(error, UnicodeDecodeError) or error.encoding != "utf-8":
        raise error
    return error.object[error.start : error.end].decode("cp1252"), error.end


codecs.register_error(_OR_WINDOWS := "speedstats-windows-1252", _as_windows_1252)


def read_text(path: Path) -> str:
    """Read a Unicode or Windows-1252 file, gzipped or not. It may be a pipe."""
    return to_text(_read_bytes(path), path)


def to_text(content: bytes, path: Path) -> str:
    if content.startswith(_GZIP_MAGIC):
        content = _unpack(content, path)
    try:
        text = content.decode(json.detect_encoding(content), errors=_OR_WINDOWS)
    except UnicodeError as error:
        raise InputError(
            f"{path} is not text: it is binary, cut short or in an unusual encoding. "
            "Check that it is the right file, and save it as UTF-8."
        ) from error
    if not text or text.isspace():
        raise InputError(f"{path} is empty. {FETCH_AGAIN}")
    return text


def parse_json(text: str, path: Path) -> Any:
    """Parse standard JSON only, so every number that comes back is finite."""
    return _parse(msgspec.json.decode, text, path)


def parse_json_lines(text: str, path: Path) -> list[Any]:
    """Parse one JSON value or several. Other tools' `NaN` and `Infinity` come back as text."""
    if _NOT_FINITE_VALUE.search(text):
        text = _STRING_OR_NOT_FINITE.sub(lambda m: f'"{float(m[1])}"' if m[1] else m[0], text)
    values: list[Any] = _parse(msgspec.json.Decoder().decode_lines, text, path)
    return values


def _parse(decode: Callable[[str], Any], text: str, path: Path) -> Any:
    # A small file can unpack to millions of empty lists, which take gigabytes once parsed.
    if text.count("[") + text.count("{") > MAX_CONTAINERS or text.count(",") > MAX_VALUES:
        raise InputError(
            f"{path} holds more than the limit of {MAX_CONTAINERS:,} lists and objects, or "
            f"{MAX_VALUES:,} values. Check that it is the right file, or split it."
        )
    try:
        document = decode(text)
    except RecursionError:
        raise _too_deep(path) from None
    except msgspec.DecodeError as error:
        raise InputError(
            f"{path} {_json_fault(text, error, is_one=decode is msgspec.json.decode)}"
        ) from error
    if _depth(document) > MAX_DEPTH:
        raise _too_deep(path)
    return document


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


def _json_fault(text: str, cause: msgspec.DecodeError, *, is_one: bool) -> str:
    """Parse again with the standard library, which is slower but names the line."""
    try:
        decoder, end = json.JSONDecoder(parse_constant=_refuse_constant), 0
        if is_one:
            decoder.decode(text)
        while value := _NOT_SPACE.search(text, end):
            _, end = decoder.raw_decode(text, value.start())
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
