"""The PyTorch HUD's benchmark format, version 3: a record for each metric of a model."""

from dataclasses import dataclass, field, replace
from typing import Any

from speedstats.formats import entries
from speedstats.formats.columns import column
from speedstats.formats.source import Source
from speedstats.results.records import ParamValue, Result

TOOL = "the PyTorch HUD"
_NO_AXES = {"description", "arch", "failure_type", "id"}


@dataclass(frozen=True, kw_only=True)
class _Benchmark:
    mode: str | None = None
    dtype: str | None = None
    extra_info: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class _Model:
    name: str = ""
    backend: str | None = None


@dataclass(frozen=True, kw_only=True)
class _Metric:
    name: str
    benchmark_values: list[float] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class _Record:
    benchmark: _Benchmark = field(default_factory=_Benchmark)
    model: _Model = _Model()
    metric: _Metric | None = None
    head_sha: str | None = None


def read(source: Source) -> Result | None:
    if source.has("benchmark", "metric"):
        records = [source.decode(_Record, TOOL)]
    elif isinstance(source.document, list) and any(map(_is_record, source.document)):
        records = source.decode(list[_Record], TOOL)
    else:
        return None
    arch = records[0].benchmark.extra_info.get("arch")
    return entries.to_run(
        (_entry(each, each.metric) for each in records if each.metric),
        entries.side_of(source, TOOL, records[0].head_sha),
        entries.machine_of(accelerator=str(arch) if arch else None),
    )


def _is_record(item: object) -> bool:
    return isinstance(item, dict) and bool(item.keys() & {"benchmark", "workflow_id"})


def _entry(record: _Record, metric: _Metric) -> entries.Entry:
    benchmark, unit = record.benchmark, column(metric.name).unit
    given = {"mode": benchmark.mode, "dtype": benchmark.dtype, "backend": record.model.backend}
    params: dict[str, ParamValue] = {
        key: value
        for key, value in (benchmark.extra_info | given | {"metric": metric.name}).items()
        if key not in _NO_AXES and isinstance(value, str | int | float) and value != ""
    }
    workload = record.model.name or metric.name
    entry = entries.Entry(
        id=entries.case_id(workload, params),
        workload=workload,
        params=params,
        metric=entries.metric_of(metric.name, unit),
        unit=unit,
    )
    if failure := str(benchmark.extra_info.get("failure_type") or ""):
        return replace(entry, status=entries.failure_of(failure), message=failure)
    return replace(entry, trials=[metric.benchmark_values])
