"""The Python API. Its arguments are read as the commands' options are, so they mean the same."""

import os
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from speedstats.cli import compare as compare_command
from speedstats.cli import diff as diff_command
from speedstats.core.errors import InputError
from speedstats.diffing import comparison as diffing
from speedstats.distributed.fleet import measure
from speedstats.plan.options import Options
from speedstats.results.records import Result

File = str | os.PathLike[str]


def compare(
    *workloads: str,
    baseline: File | None = None,
    candidate: File | None = None,
    baseline_env: Mapping[str, str] | None = None,
    candidate_env: Mapping[str, str] | None = None,
    suite: str | None = None,
    batch_size: int | Sequence[int] | None = None,
    world_size: int | Sequence[int] | None = None,
    input_shape: str | None = None,
    device: str | None = None,
    tolerance: str | None = None,
    min_speed: float | None = None,
    max_time: str | None = None,
    check: bool = False,
    budget: str | None = None,
    config: File | None = None,
    out: File | None = None,
    options: Sequence[str] = (),
) -> Result:
    """Time the same work under two targets, as `speedstats compare` does, and print nothing.

    Quantities carry their units, as in `tolerance="5%"` and `budget="2m"`. `options` are any more
    of the command's, such as `["--trials", "5"]`. Raises InputError for bad input.
    """
    named = {
        name: value for name, value in locals().items() if name not in ("workloads", "options")
    }
    given, command = _parse(compare_command.compare, workloads, named, options)
    if given.pop("dry_run"):
        raise InputError("--dry-run gives no result. Leave it out, or use the command.")
    return measure(replace(compare_command.options_of(given), command=command))


def diff(
    baseline: File,
    candidate: File | None = None,
    *,
    across: str | None = None,
    key: str | Sequence[str] | None = None,
    metric: str | Sequence[str] | None = None,
    better: Mapping[str, str] | None = None,
    tolerance: str | None = None,
    min_speed: float | None = None,
    max_time: str | None = None,
    check: bool = False,
    config: File | None = None,
    out: File | None = None,
    options: Sequence[str] = (),
) -> Result:
    """Compare stored results, as `speedstats diff` does. Raises InputError for bad input."""
    named = {
        name: value
        for name, value in locals().items()
        if name not in ("baseline", "candidate", "options")
    }
    files = [os.fspath(file) for file in (baseline, candidate) if file is not None]
    given, command = _parse(diff_command.diff, files, named, options)
    request = diff_command.request_of(given)
    return diffing.diff(replace(request, options=replace(request.options, command=command)))


def load(file: File) -> Result:
    """Read a saved result, or one file of another tool. Raises InputError for a bad one."""
    return diffing.load_any(Path(file), Options())


def _parse(
    command: click.Command, words: Sequence[str], named: Mapping[str, object], more: Sequence[str]
) -> tuple[dict[str, Any], str]:
    """Return the command's values, and the line that would repeat it."""
    if isinstance(more, str):
        raise InputError(f"options is a list of words. Write {shlex.split(more)}.")
    flags = [
        flag for name, value in named.items() for flag in _flags(name.replace("_", "-"), value)
    ]
    words, more = [*map(str, words)], [*map(str, more)]
    separator = ["--"] if any(word.startswith("-") for word in words) else []
    line = [*flags, *more, *separator, *words]
    try:
        given = command.make_context(command.name, list(line), help_option_names=[]).params
    except click.UsageError as error:
        raise InputError(error.format_message()) from None
    del given["format_name"]
    return given, shlex.join(["speedstats", str(command.name), *line])


def _flags(name: str, value: object) -> Iterator[str]:
    if isinstance(value, Mapping):
        yield from (f"--{name}={key}={each}" for key, each in value.items())
    elif name in ("key", "metric") and isinstance(value, Sequence) and not isinstance(value, str):
        yield from (f"--{name}={each}" for each in value)
    elif isinstance(value, Sequence) and not isinstance(value, str):
        yield f"--{name}={','.join(map(str, value))}"
    elif value is True:
        yield f"--{name}"
    elif value is not None and value is not False:
        yield f"--{name}={os.fspath(value) if isinstance(value, os.PathLike) else value}"
