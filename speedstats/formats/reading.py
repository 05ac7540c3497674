"""The table of input formats, and reading files together. A format is detected from the content."""

import contextlib
from collections.abc import Iterator, Sequence
from importlib import import_module
from pathlib import Path
from typing import NamedTuple, Protocol

from speedstats.core import decoding
from speedstats.core.errors import InputError
from speedstats.formats import entries, selection
from speedstats.formats.choices import Choices
from speedstats.formats.source import Source
from speedstats.formats.tables.sheet import Table
from speedstats.results.records import Result

Reading = Result | list[Result] | tuple[Result, Result] | Table
"""A reader gives one run, a list of runs from the oldest on, a baseline and a candidate, or a
table, whose columns are settled together with those of the other files."""


class Contents(NamedTuple):
    runs: list[Result]
    """The file's runs, from the oldest on."""
    baseline: Result | None = None
    """The other side, if the file holds both."""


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
    "asv",
    "nvbench",
    "bencher",
    "llama_bench",
    "vllm",
    "sglang",
    "mlperf",
    "action_benchmark",
    "hud",
    "classic",
    "dynamo",
    "table",
)


def tool_names() -> str:
    """Name the tools whose files can be read. The last reader, of plain tables, is not a tool."""
    return ", ".join([reader.TOOL for reader in _readers()][:-1])


def open_source(path: Path) -> Source:
    return Source(path, decoding.read_text(path))


def read(sources: Sequence[Source], choices: Choices) -> list[Contents]:
    """Return what each file holds. Raise InputError, with the file's name, for a bad one."""
    found = []
    for source in sources:
        with _naming(source):
            found.append(_read_metrics(source, choices.metrics))
    tables = {n: each for n, each in enumerate(found) if isinstance(each, Table)}
    if not tables and (keys := {*choices.keys} - choices.optional):
        raise InputError(f"--key {min(keys)} needs a table. This format names its own cases.")
    from_tables = _read_tables([sources[n] for n in tables], [*tables.values()], choices)
    contents = []
    for source, each in zip(sources, found, strict=True):
        own = Contents(next(from_tables)) if isinstance(each, Table) else each
        with _naming(source):
            runs = selection.chosen(own.runs, choices)
            baseline = own.baseline and selection.chosen([own.baseline], choices)[0]
        contents.append(Contents(runs, baseline))
    selection.require_directions_used([run for each in contents for run in each.runs], choices)
    return contents


def _readers() -> Iterator[_Reader]:
    return (import_module(f"speedstats.formats.{name}") for name in _READERS)


def _read_metrics(source: Source, metrics: Sequence[str]) -> Contents | Table:
    """Read the file once for each metric, since a reader may give only the one it is asked for."""
    first = _read(source.with_metric(next(iter(metrics), None)))
    if isinstance(first, Table) or len(metrics) < 2:
        return first
    others = (_read(source.with_metric(metric)) for metric in metrics[1:])
    by_metric = [first.runs, *(each.runs for each in others if isinstance(each, Contents))]
    runs = [selection.joined(each, metrics) for each in zip(*by_metric, strict=True)]
    return first._replace(runs=runs)


def _read(source: Source) -> Contents | Table:
    for reader in _readers():
        match reader.read(source):
            case Table() as table:
                return table
            case Result() as run:
                return Contents([run])
            case list(runs):
                return Contents(runs)
            case (baseline, candidate):
                return Contents([candidate], baseline)
    raise InputError(
        f"{source.path} is not in a format that speedstats reads. Give a file of {tool_names()}, "
        "or a table with a header, as CSV, Markdown or JSON records."
    )


def _read_tables(
    sources: Sequence[Source], tables: Sequence[Table], choices: Choices
) -> Iterator[list[Result]]:
    from speedstats.formats.tables import layout, rows
    from speedstats.formats.tables.grid import Grid

    grids = []
    for source, table in zip(sources, tables, strict=True):
        with _naming(source):
            grids.append(Grid(table, [*choices.keys, *filter(None, [choices.across])]))
    with _naming(*sources):
        decided = layout.decide(grids, choices)
    spellings = rows.spellings(grids, decided)
    for source, grid in zip(sources, grids, strict=True):
        with _naming(source):
            side = entries.side_of(source, grid.table.tool)
            runs = rows.read_runs(grid, decided, spellings, side)
        yield runs


@contextlib.contextmanager
def _naming(*sources: Source) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        if str(error).startswith(str(sources[0].path)):
            raise
        names = " and ".join(dict.fromkeys(str(source.path) for source in sources[:2]))
        raise InputError(f"{names} cannot be read: {error}") from error
