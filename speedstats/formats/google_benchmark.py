"""Google Benchmark's JSON and CSV. A case's repetitions are all from one process."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec

from speedstats.core.errors import InputError
from speedstats.formats import entries
from speedstats.formats.directions import metric_of
from speedstats.formats.source import Source
from speedstats.formats.tables import delimited
from speedstats.formats.tables.titles import column, names_metric
from speedstats.results.records import ParamValue, Result

TOOL = "Google Benchmark"
_CSV_HEADER = re.compile(r"(?m)^name,iterations,real_time,cpu_time,time_unit,")
_AGGREGATE = re.compile(r"(.+)_(mean|median|stddev|cv|BigO|RMS)")


@dataclass(frozen=True, kw_only=True)
class _Row:
    name: str
    run_name: str = ""
    run_type: str = ""
    aggregate_name: str = ""
    figure: float | None = None
    """This is the time or the counter that was asked for."""
    time_unit: str = "ns"
    error_occurred: bool = False
    error_message: str = ""
    skipped: bool = False
    skip_message: str = ""


@dataclass(frozen=True, kw_only=True)
class _Context:
    date: str = ""
    host_name: str = ""
    num_cpus: int | None = None


@dataclass(frozen=True, kw_only=True)
class _File:
    context: _Context = field(default_factory=_Context)
    benchmarks: list[dict[str, Any]]


def read(source: Source) -> Result | None:
    if source.has("benchmarks", "context"):
        file = source.decode(_File, TOOL)
    elif source.document is None and (header := _CSV_HEADER.search(source.text)):
        file = _from_csv(source.text[header.start() :])  # The context above it is free text.
    else:
        return None
    names = sorted({name for row in file.benchmarks for name in row})
    wanted = source.metric or "real_time"
    name = next((each for each in names if names_metric(wanted, each)), "real_time")
    try:
        given = [row | {"figure": row.get(name)} for row in file.benchmarks]
        rows = msgspec.convert(given, list[_Row], strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"a row of it is incomplete or invalid: {error}.") from error
    is_real_time = name == "real_time" and not names_metric(source.metric or "", name)
    return entries.to_run(
        _entries(rows, "time" if is_real_time else name),
        entries.side_of(source, TOOL),
        entries.machine_of(file.context.host_name, cores=file.context.num_cpus),
        file.context.date,
    )


def _from_csv(text: str) -> _File:
    sheet = delimited.parse(text)
    rows = [dict(zip(sheet.titles, row, strict=True)) for _, row in sheet.rows] if sheet else []
    for row in rows:
        if row.get("error_occurred") == "false":
            row |= {"skipped": "true", "skip_message": row.get("error_message", "")}
    return _File(benchmarks=[{key: cell for key, cell in row.items() if cell} for row in rows])


def _entries(rows: list[_Row], metric: str) -> Iterator[entries.Entry]:
    names = {row.name for row in rows}
    by_statistic: dict[str, dict[str, list[_Row]]] = {"median": {}, "mean": {}, "": {}}
    for row in rows:
        name, statistic = _aggregate(row, names)
        by_statistic.get(statistic, {}).setdefault(name, []).append(row)
    # A file may hold only the aggregates. The mean is then used, or else the median.
    found = {name: own for each in by_statistic.values() for name, own in each.items()}
    if rows and not found:
        raise InputError(
            f"it has only rows such as {rows[0].name[:100]}, which give a spread and no time. "
            "Keep the repetitions or their _mean rows."
        )
    for name, repetitions in found.items():
        yield _entry(name, repetitions, metric)


def _aggregate(row: _Row, names: set[str]) -> tuple[str, str]:
    """Return the case's name, and the name of the statistic if the row is an aggregate."""
    match = _AGGREGATE.fullmatch(row.name)
    if row.run_type == "aggregate":
        statistic = row.aggregate_name or (match[2] if match else "other")
        return row.run_name or (match[1] if match else row.name), statistic
    # Old files mark them only by suffix, which a benchmark's repetitions name may have too.
    if match and not row.run_type and match[2] in ("BigO", "RMS"):
        return match[1], match[2]
    if match and not row.run_type and {match[1], f"{match[1]}_stddev"} & names:
        return match[1], match[2]
    return row.name, ""


def _entry(name: str, rows: list[_Row], metric: str) -> entries.Entry:
    workload, *parts = name.split("/")
    params: dict[str, ParamValue] = {}
    for number, part in enumerate(parts, 1):
        key, _, text = part.rpartition(":")
        params[key or f"arg{number}"] = entries.param_value(text)
    is_time = metric in ("time", "real_time", "cpu_time")
    unit = rows[0].time_unit if is_time else column(metric).unit
    entry = entries.Entry(
        id=name,
        workload=workload,
        params=params,
        metric=metric_of(metric, unit),
        unit=unit,
    )
    for row in rows:
        if row.error_occurred:
            message = row.error_message
            return replace(entry, status=entries.failure_of(message), message=message)
        if row.skipped:
            return replace(entry, status="skipped", message=row.skip_message)
    return replace(entry, trials=[[row.figure for row in rows if row.figure is not None]])
