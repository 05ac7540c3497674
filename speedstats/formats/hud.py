"""The PyTorch HUD's benchmark format, version 3: a record for each metric of a model."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from speedstats.core.dates import parse_date
from speedstats.formats import entries
from speedstats.formats.directions import metric_of
from speedstats.formats.runs import to_runs
from speedstats.formats.source import Source
from speedstats.formats.tables.titles import column
from speedstats.method.conditions import Conditions
from speedstats.method.crowding import invalidates_ratio
from speedstats.results.records import NOT_RUN_STATUSES, Machine, ParamValue, Result

TOOL = "the PyTorch HUD"
_OWN_FIELDS = ("mode", "dtype", "backend", "metric")
_NOT_AXES = {"description", "arch", "failure_type", "id"}
_WORKLOAD = "speedstats_workload"


@dataclass(frozen=True, kw_only=True)
class _Benchmark:
    mode: str | None = None
    dtype: str | None = None
    extra_info: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class _Model:
    name: str = ""
    backend: str | None = None
    extra_info: dict[str, Any] | None = None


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
    timestamp: int | str | None = None


def read(source: Source) -> list[Result] | None:
    if source.has("benchmark", "metric"):
        records = [source.decode(_Record, TOOL)]
    elif isinstance(source.document, list) and any(map(_is_record, source.document)):
        records = source.decode(list[_Record], TOOL)
    else:
        return None
    first = next((record for record in records if record.metric), records[0])
    arch = first.benchmark.extra_info.get("arch")
    return to_runs(
        (_entry(each, each.metric) for each in records if each.metric),
        entries.side_of(source, TOOL),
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
        if key not in _NOT_AXES and isinstance(value, str | int | float) and value != ""
    }
    own_name = (record.model.extra_info or {}).get(_WORKLOAD)
    workload = str(own_name or record.model.name or metric.name)
    entry = entries.Entry(
        id=entries.case_id(workload, params),
        workload=workload,
        params=params,
        metric=metric_of(metric.name, unit),
        unit=unit,
        stamp=entries.Stamp(record.head_sha or "", parse_date(str(record.timestamp or ""))),
    )
    if failure := str(benchmark.extra_info.get("failure_type") or ""):
        return replace(entry, status=entries.failure_of(failure), message=failure)
    return replace(entry, trials=[metric.benchmark_values])


def records(result: Result, facts: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Yield a record for each case's value and one for its speedup. Each includes `facts`."""
    for case in result.cases:
        side, params = case.candidate, case.params
        if side.status in NOT_RUN_STATUSES:
            continue
        machine = result.machines.get(case.machine or "")
        extra = {key: str(value) for key, value in params.items() if key not in _OWN_FIELDS}
        extra |= {"id": case.id, "arch": (machine and (machine.accelerator or machine.cpu)) or ""}
        extra |= {"failure_type": side.status} if side.status != "ok" else {}
        shared = facts | {
            # Without these two, the uploader adds those of the machine that it runs on.
            "runners": [_runner(str(params.get("device", "")), machine)],
            "dependencies": {},
            "benchmark": {
                "name": result.suite or "speedstats",
                "mode": str(params.get("mode", "")),
                "dtype": str(params.get("dtype", "")),
                "extra_info": extra,
            },
            "model": {
                "name": case.workload or case.id,
                "type": "",
                "backend": str(params.get("backend") or params.get("execution", "")),
                "origins": [],
                "extra_info": {},
            },
        }
        value, unit = entries.in_milliseconds(side)
        name = column(case.metric.name).key if unit else case.metric.name
        figures = {f"{name} ({unit})" if unit else name: value}
        if (
            case.relative_speed
            and result.kind == "compare"
            and not invalidates_ratio(case, Conditions.of(result))
        ):
            figures["speedup"] = case.relative_speed.estimate
        for name, figure in figures.items():
            values = [] if figure is None else [figure]
            metric = {"name": name, "benchmark_values": values, "target_value": 0, "extra_info": {}}
            yield shared | {"metric": metric}


def with_axes_in_name(record: dict[str, Any]) -> dict[str, Any]:
    """Name the model with the axes that the HUD has no column for, or its rows would collide."""
    model, extra = record["model"], record["benchmark"]["extra_info"]
    axes = {key: value for key, value in extra.items() if key not in {*_NOT_AXES, "device"}}
    name = entries.case_id(model["name"], axes)
    return record | {"model": model | {"name": name, "extra_info": {_WORKLOAD: model["name"]}}}


def _runner(device: str, machine: Machine | None) -> dict[str, Any]:
    """The HUD shows the name as the device and the type as its model. It hides a nameless one."""
    cpu, accelerator = (machine.cpu, machine.accelerator or "") if machine else ("", "")
    name = device or ("gpu" if accelerator else "cpu")
    return {
        "name": name,
        "type": cpu if name == "cpu" else accelerator,
        "cpu_info": cpu,
        "cpu_count": (machine and machine.cores) or 0,
        "gpu_info": accelerator,
    }
