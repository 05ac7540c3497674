"""Google Benchmark's JSON. A case's repetitions are all from one process."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from speedstats.formats import entries
from speedstats.formats.source import Source
from speedstats.results.records import Metric, ParamValue, Result

TOOL = "Google Benchmark"
_AGGREGATE = re.compile(r"(.+)_(mean|median|stddev|cv|BigO|RMS)")


@dataclass(frozen=True, kw_only=True)
class _Row:
    name: str
    run_name: str = ""
    run_type: str = ""
    aggregate_name: str = ""
    real_time: float | None = None
    cpu_time: float | None = None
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
    context: _Context
    benchmarks: list[_Row]


def read(source: Source) -> Result | None:
    if not source.has("benchmarks", "context"):
        return None
    file = source.decode(_File, TOOL)
    return entries.to_run(
        _entries(file.benchmarks, "cpu_time" if source.metric == "cpu_time" else "time"),
        entries.side_of(source, TOOL),
        entries.machine_of(file.context.host_name, cores=file.context.num_cpus),
        file.context.date,
    )


def _entries(rows: list[_Row], metric: str) -> Iterator[entries.Entry]:
    names = {row.name for row in rows}
    samples: dict[str, list[_Row]] = {}
    means: dict[str, list[_Row]] = {}
    for row in rows:
        name, aggregate = _aggregate(row, names)
        if aggregate in ("", "mean"):
            (means if aggregate else samples).setdefault(name, []).append(row)
    # A file may hold only the aggregates.
    for name, repetitions in (means | samples).items():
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
    entry = entries.Entry(
        id=name,
        workload=workload,
        params=params,
        metric=Metric(name=metric),
        unit=rows[0].time_unit,
    )
    for row in rows:
        if row.error_occurred:
            message = row.error_message
            return replace(entry, status=entries.failure_of(message), message=message)
        if row.skipped:
            return replace(entry, status="skipped", message=row.skip_message)
    times = (row.cpu_time if metric == "cpu_time" else row.real_time for row in rows)
    return replace(entry, trials=[[time for time in times if time is not None]])
