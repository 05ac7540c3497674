"""The result files of airspeed velocity (asv), version 2. A case's value is asv's own median."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec

from speedstats.core.errors import InputError
from speedstats.formats import entries
from speedstats.formats.directions import metric_of
from speedstats.formats.source import Source
from speedstats.results.records import Result

TOOL = "asv"
# The units are not in the file, but the prefix of a benchmark's name decides what asv measures.
_KINDS = {"time": ("time", "s"), "timeraw": ("time", "s")}
_KINDS |= {"mem": ("memory", "B"), "peakmem": ("peak_memory", "B")}


@dataclass(frozen=True, kw_only=True)
class _File:
    results: dict[str, list[Any]]
    result_columns: list[str]
    commit_hash: str = ""
    date: int | None = None
    """This is the commit's date, in milliseconds since 1970."""
    params: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class _Row:
    result: list[float | None] | None = None
    """There is one value for each combination of parameters. A failure has none."""
    params: list[list[str]] = field(default_factory=list)
    version: str | None = None


def read(source: Source) -> Result | None:
    if not source.has("results", "commit_hash"):
        return None
    file = source.decode(_File, TOOL)
    facts = {key: str(value) for key, value in file.params.items()}
    return entries.to_run(
        (entry for name in file.results for entry in _entries(name, file)),
        entries.side_of(source, TOOL, file.commit_hash),
        entries.machine_of(facts.get("machine", ""), facts.get("cpu", "")),
        str(file.date or ""),
    )


def _entries(name: str, file: _File) -> Iterator[entries.Entry]:
    try:
        cells = dict(zip(file.result_columns, file.results[name], strict=False))
        row = msgspec.convert(cells, _Row, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"its result for {name[:200]} is invalid: {error}.") from error
    metric, unit = _KINDS.get(name.rpartition(".")[2].partition("_")[0], (name, ""))
    values = itertools.chain(row.result or (), itertools.repeat(None))
    for combination, value in zip(itertools.product(*row.params), values, strict=False):
        params = {f"arg{n}": entries.param_value(text) for n, text in enumerate(combination, 1)}
        entry = entries.Entry(
            id=f"{name}({', '.join(combination)})" if combination else name,
            workload=name,
            params=params,
            metric=replace(metric_of(metric, unit), name=metric if unit else "value"),
            unit=unit,
            workload_hash=row.version,
        )
        if value is None:
            yield replace(entry, status="error", message="The benchmark failed.")
        else:
            yield entries.with_figure(entry, "skipped" if math.isnan(value) else value)
