"""TorchBench's metrics JSON. Units and directions are inferred from each metric's name."""

import re
from dataclasses import dataclass, field, replace
from typing import Any

from speedstats.formats import entries
from speedstats.formats.directions import metric_of
from speedstats.formats.source import Source
from speedstats.formats.torchbench_names import split_name
from speedstats.results.records import STATUS_METRIC, Case, Metric, Result

TOOL = "TorchBench"
_WORDS = {"skipped": "skip", "unsupported": "not_implemented"}
_STAMP = re.compile(r"metrics-(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)")


@dataclass(frozen=True, kw_only=True)
class _File:
    metrics: dict[str, float | list[float] | str | None]
    environ: dict[str, Any] = field(default_factory=dict)


def read(source: Source) -> Result | None:
    if not source.has("metrics"):
        return None
    file = source.decode(_File, TOOL)
    facts = {key: str(value) for key, value in file.environ.items() if value}
    side = entries.side_of(source, TOOL, facts.get("pytorch_git_version"))
    if side.commit or "pytorch_version" in facts:
        side = replace(side, framework="torch", version=facts.get("pytorch_version"))
    stamp = _STAMP.search(source.path.name)
    return entries.to_run(
        (_entry(name, figure) for name, figure in file.metrics.items()),
        side,
        entries.machine_of(accelerator=facts.get("device")),
        "{}-{}-{} {}:{}:{}".format(*stamp.groups()) if stamp else "",
    )


def _entry(name: str, figure: float | list[float] | str | None) -> entries.Entry:
    workload, params = split_name(name)
    metric_name = str(params.get("metric", "time" if "optimizer" in params else name))
    unit = "s" if "optimizer" in params and metric_name == "time" else _unit(metric_name)
    metric = metric_of(metric_name, unit)
    if metric_name == "accuracy":
        metric = metric if isinstance(figure, float) else Metric(name=STATUS_METRIC)
    elif metric_name == name:
        metric = replace(metric, name="value")
    entry = entries.Entry(id=name, workload=workload, params=params, metric=metric, unit=unit)
    if isinstance(figure, list):
        return replace(entry, trials=[figure])
    return entries.with_figure(entry, figure)


def _unit(metric: str) -> str:
    if re.fullmatch(r"latenc(y|ies)", metric):
        return "ms"
    return "GB" if re.fullmatch(r"[cg]pu_peak_mem|[cg]mem", metric) else ""


def document(result: Result, commit: str, version: str) -> dict[str, Any]:
    """Return the run as TorchBench would write it, with TorchBench's names and units."""
    names = {m.accelerator for m in result.machines.values() if m.accelerator}
    environ = {
        "pytorch_git_version": commit,
        "pytorch_version": version,
        "device": ", ".join(names),
    }
    ran = (case for case in result.cases if case.candidate.status != "missing")
    return {
        "name": result.suite or "speedstats",
        "environ": {key: text for key, text in environ.items() if text},
        "metrics": dict(map(_export_case, ran)),
    }


def _export_case(case: Case) -> tuple[str, float | str | None]:
    side, name = case.candidate, case.id
    value, unit = entries.in_milliseconds(side)
    if name.startswith("model=") or re.fullmatch(r".+, .+, .+, .+|\S+-(eval|train)_\w+", name):
        value = side.value  # The case came from TorchBench, so it has TorchBench's unit.
    elif unit == "ms":
        # The rest of the name keeps it apart from every other case.
        workload, *rest = re.split(r" (?=\w+=)", name)
        pairs = [pair for pair in rest if not pair.startswith("metric=")]
        kind = ["kind=" + case.metric.name] if len(pairs) < len(rest) else []
        name = ", ".join([f"model={workload}", *pairs, *kind, "metric=latencies"])
    if side.status != "ok":
        return name, _WORDS.get(side.status) or (side.fault.message if side.fault else side.status)
    return name, "pass" if value is None else value
