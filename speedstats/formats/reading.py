"""The table of input formats. A file's format is detected from its content."""

from collections.abc import Iterator
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Protocol

from speedstats.core import decoding
from speedstats.core.errors import InputError
from speedstats.formats.source import Source
from speedstats.results.records import Result

Reading = Result | tuple[Result, Result]
"""A file that holds both sides gives two runs, with the baseline first."""


class _Reader(Protocol):
    TOOL: str

    def read(self, source: Source) -> Reading | None:
        """Read the file, or return None if it is in another format."""


# To add a format, write a module here that fits `_Reader`, and add its name above "table".
# The first reader that recognises a file reads it.
_READERS = (
    "native",
    "torchbench",
    "pytest_benchmark",
    "google_benchmark",
    "pyperf",
    "hyperfine",
    "hud",
    "classic",
    "dynamo",
    "tables.rows",
)


def _readers() -> Iterator[_Reader]:
    return (import_module(f"speedstats.formats.{name}") for name in _READERS)


def tool_names() -> str:
    """Name the tools whose files can be read. The last reader, of plain tables, is not a tool."""
    return ", ".join([reader.TOOL for reader in _readers()][:-1])


def open_source(path: Path, metric: str | None = None) -> Source:
    return Source(path, decoding.read_text(path), metric)


def read(source: Source) -> Reading:
    for reader in _readers():
        try:
            found = reader.read(source)
        except InputError as error:
            if str(error).startswith(str(source.path)):
                raise
            raise InputError(f"{source.path} cannot be read: {error}") from error
        if found:
            return _select_metric(found, source) if isinstance(found, Result) else found
    raise InputError(
        f"{source.path} is not in a format that speedstats reads. Give a file of {tool_names()}, "
        "or a CSV table whose header has a name and a value, status or error."
    )


def _select_metric(result: Result, source: Source) -> Result:
    if not (source.metric and result.cases):
        return result
    cases = tuple(case for case in result.cases if case.metric.name == source.metric)
    if not cases:
        names = ", ".join(sorted({case.metric.name[:50] for case in result.cases})[:20])
        raise InputError(
            f"{source.path} has no metric {source.metric!r}. Leave --metric out, or use {names}."
        )
    return replace(result, cases=cases)
