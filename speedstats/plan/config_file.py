"""Finds and reads speedstats.toml, or `[tool.speedstats]` in pyproject.toml."""

import functools
import math
import os
import re
from collections.abc import Mapping
from dataclasses import is_dataclass, replace
from datetime import date, time
from pathlib import Path
from types import NoneType
from typing import Any, get_args, get_origin, is_typeddict

import tomli

from speedstats.core.decoding import read_text
from speedstats.core.errors import InputError
from speedstats.core.paths import bundled
from speedstats.frameworks import FRAMEWORKS
from speedstats.plan import config_schema
from speedstats.plan.config import Config, Suite
from speedstats.results.annotations import WrittenAs, fields_by_key, find_marker, unwrap

FILE_NAME = "speedstats.toml"
MAX_BYTES = 2**20


def find_config(start: Path) -> Path | None:
    """Look for a configuration in `start` and its parents, up to the repository's root."""
    for folder in (start, *start.parents):
        if os.path.lexists(folder / FILE_NAME):
            return folder / FILE_NAME
        project = folder / "pyproject.toml"
        if os.access(project, os.R_OK) and project.is_file() and has_table(project.read_bytes()):
            return project
        if os.path.exists(folder / ".git"):
            break
    return None


def load_config(path: Path | None) -> Config:
    """Read the given file, or else the nearest configuration. Without one, return the defaults."""
    if not (path := path or find_config(Path.cwd())):
        return Config()
    is_empty = path.is_file() and path.stat().st_size == 0
    return parse_config("" if is_empty else read_text(path), path)


def parse_config(text: str, path: Path) -> Config:
    document, prefix = _parse_toml(text, path), ""
    if path.name == "pyproject.toml" or "tool" in document:
        tool = document.get("tool")
        if not isinstance(tool, dict) or "speedstats" not in tool:
            raise InputError(f"{path} has no [tool.speedstats]. Add it, or use {FILE_NAME}.")
        document, prefix = tool["speedstats"], "tool.speedstats."
    try:
        if faults := config_schema.faults(document):
            raise InputError("\n  ".join(prefix + fault for fault in faults))
        config = _convert(document, Config, [])
    except InputError as error:
        raise InputError(f"{path} is not a valid configuration:\n  {error}") from error
    suites = {name: replace(suite, name=name) for name, suite in config.suites.items()}
    return _resolve_target_paths(replace(config, path=Path(os.path.abspath(path)), suites=suites))


@functools.cache
def built_in_suites() -> Mapping[str, Suite]:
    path = bundled("models") / "suites.toml"
    # A test checks this file against the schema, which saves importing jsonschema here.
    suites = _convert(_parse_toml(read_text(path), path), Config, []).suites
    return {name: replace(suite, name=name, is_built_in=True) for name, suite in suites.items()}


def has_table(content: bytes) -> bool:
    """Return whether the content of a pyproject.toml has `[tool.speedstats]`."""
    try:
        tool = tomli.loads(content.decode(errors="replace")).get("tool")
    except (ValueError, RecursionError):
        # A broken file counts if it seems to have the table, so that the user sees its error.
        return bool(re.search(rb"^\s*\[*\s*tool\.speedstats\b", content, re.MULTILINE))
    return isinstance(tool, dict) and "speedstats" in tool


def _parse_toml(text: str, path: Path) -> dict[str, Any]:
    if len(text) > MAX_BYTES:
        raise InputError(f"{path} is over the limit of 1 MiB. Check that it is the right file.")
    try:
        document: dict[str, Any] = _as_json(tomli.loads(re.sub("\r\n?", "\n", text)))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not TOML: {error}. Fix that line.") from error
    return document


def _as_json(value: Any) -> Any:
    """Turn TOML's dates, times, infinities and NaN into text, because JSON has none of them."""
    if isinstance(value, dict):
        return {key: _as_json(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_as_json(item) for item in value]
    if isinstance(value, date | time) or (type(value) is float and not math.isfinite(value)):
        return str(value)
    return value


def _convert(value: Any, hint: Any, at: list[str | int]) -> Any:
    """Convert a value that fits the schema to the type `hint`. `at` is its path in the file."""
    plain, markers = unwrap(hint)
    origin, arguments = get_origin(plain), get_args(plain)
    if written := find_marker(markers, WrittenAs):
        value = _convert(value, written.hint, at)
        try:
            return written.parse(value)
        except InputError as error:
            raise InputError(f"{config_schema.key_path(at)}: {error}") from error
    if NoneType in arguments:  # TOML has no null, so the value has the other type.
        [other] = set(arguments) - {NoneType}
        return _convert(value, other, at)
    if origin is tuple:
        items = value if isinstance(value, list) else [value]
        return tuple(_convert(item, arguments[0], [*at, n]) for n, item in enumerate(items))
    if origin in (dict, Mapping):
        key_hint, item_hint = arguments
        return {
            _convert(key, key_hint, [*at, key]): _convert(item, item_hint, [*at, key])
            for key, item in value.items()
        }
    if isinstance(plain, type) and (is_dataclass(plain) or is_typeddict(plain)):
        fields = fields_by_key(plain)
        values = {fields[k].name: _convert(v, fields[k].hint, [*at, k]) for k, v in value.items()}
        return plain(**values)
    # The schema accepts 2.0 as an integer, and 2 as a float.
    return plain(value) if plain in (int, float) else value


def _resolve_target_paths(config: Config) -> Config:
    """Make each target that is a relative path start from the configuration's folder."""
    if config.folder == Path.cwd():
        return config
    names = {".", *FRAMEWORKS, *config.targets}

    def resolve(target: str | None) -> str | None:
        if target and target not in names and os.path.exists(config.folder / target):
            return str(config.folder / target)
        return target

    targets = {
        name: replace(side, target=resolve(side.target)) for name, side in config.targets.items()
    }
    return replace(
        config,
        baseline=resolve(config.baseline),
        candidate=resolve(config.candidate),
        build=replace(config.build, base=resolve(config.build.base)),
        targets=targets,
    )
