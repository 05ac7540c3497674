"""Reading any tool's results, whose format is told from the content."""

from dataclasses import replace
from pathlib import Path
from typing import Protocol

from speedstats.core import decoding
from speedstats.core.errors import InputError
from speedstats.formats import (
    classic,
    dynamo,
    google_benchmark,
    hud,
    hyperfine,
    own,
    pyperf,
    pytest_benchmark,
    table,
    torchbench,
)
from speedstats.formats.source import Source
from speedstats.results.records import Result

Reading = Result | tuple[Result, Result]
"""Two runs, baseline first, where another tool's file holds both sides."""


class _Reader(Protocol):
    TOOL: str

    def read(self, source: Source) -> Reading | None:
        """None for a file of another format."""


# The first that knows a file reads it.
_READERS: tuple[_Reader, ...] = (
    own,
    torchbench,
    pytest_benchmark,
    google_benchmark,
    pyperf,
    hyperfine,
    hud,
    classic,
    dynamo,
    table,
)


def open_source(path: Path, metric: str | None = None) -> Source:
    return Source(path, decoding.read_text(path), metric)


def read(source: Source) -> Reading:
    for reader in _READERS:
        try:
            found = reader.read(source)
        except InputError as error:
            if str(error).startswith(str(source.path)):
                raise
            raise InputError(f"{source.path} cannot be read: {error}") from error
        if found:
            return _of_metric(found, source) if isinstance(found, Result) else found
    tools = ", ".join(reader.TOOL for reader in _READERS[:-1])
    raise InputError(
        f"{source.path} is in no format that speedstats reads. Give a file of {tools}, or a CSV "
        "table whose header has a name and a value, status or error."
    )


def _of_metric(result: Result, source: Source) -> Result:
    if not (source.metric and result.cases):
        return result
    cases = tuple(case for case in result.cases if case.metric.name == source.metric)
    if not cases:
        names = ", ".join(sorted({case.metric.name[:50] for case in result.cases})[:20])
        raise InputError(
            f"{source.path} has no metric {source.metric!r}. Leave --metric out, or use {names}."
        )
    return replace(result, cases=cases)
