"""pytest-benchmark's JSON. All of a case's rounds are from one process."""

from dataclasses import dataclass, field, replace
from typing import Any

from speedstats.formats import entries
from speedstats.formats.source import Source
from speedstats.formats.torchbench_names import split_name
from speedstats.results.records import Metric, ParamValue, Result

TOOL = "pytest-benchmark"


@dataclass(frozen=True, kw_only=True)
class _Stats:
    mean: float
    rounds: int | None = None
    median: float | None = None
    min: float | None = None
    data: list[float | str] | None = None


@dataclass(frozen=True, kw_only=True)
class _Benchmark:
    name: str
    fullname: str = ""
    params: dict[str, Any] | None = None
    stats: _Stats


@dataclass(frozen=True, kw_only=True)
class _Cpu:
    brand: str = ""
    brand_raw: str = ""
    count: int | None = None


@dataclass(frozen=True, kw_only=True)
class _MachineInfo:
    node: str = ""
    python_version: str | None = None
    cpu: _Cpu = _Cpu()


@dataclass(frozen=True, kw_only=True)
class _File:
    benchmarks: list[_Benchmark]
    machine_info: _MachineInfo
    commit_info: dict[str, Any] = field(default_factory=dict)
    datetime: str = ""


def read(source: Source) -> Result | None:
    if not source.has("benchmarks", "machine_info"):
        return None
    file = source.decode(_File, TOOL)
    info, commit = file.machine_info, str(file.commit_info.get("id") or "")
    side = entries.side_of(source, TOOL, None if commit in ("unversioned", "unknown") else commit)
    return entries.to_run(
        (_entry(each, source.metric) for each in file.benchmarks),
        replace(side, python_version=info.python_version),
        entries.machine_of(info.node, info.cpu.brand_raw or info.cpu.brand, info.cpu.count),
        file.datetime,
    )


def _entry(benchmark: _Benchmark, metric: str | None) -> entries.Entry:
    name, stats = benchmark.fullname or benchmark.name, benchmark.stats
    workload, params = split_name(name)
    if not params:
        workload, params = name.partition("[")[0], _params(benchmark.params or {})
    entry = entries.Entry(id=name, workload=workload, params=params, unit="s")
    if metric in ("median", "min"):
        entry = replace(entry, metric=Metric(name=metric))
        return entries.with_figure(entry, getattr(stats, metric))
    samples = [each for each in stats.data or () if isinstance(each, float)]
    is_complete = len(samples) == stats.rounds
    return replace(entry, trials=[samples if samples and is_complete else [stats.mean]])


def _params(given: dict[str, Any]) -> dict[str, ParamValue]:
    # A value that could not be serialized holds an address, which differs from run to run.
    return {
        key: value
        for key, value in given.items()
        if isinstance(value, str | int | float) and not str(value).startswith("UNSERIALIZABLE")
    }
