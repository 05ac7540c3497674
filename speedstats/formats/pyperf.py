"""pyperf's JSON. Each run is a process, and one that only calibrates has no values."""

import hashlib
from dataclasses import dataclass, field, replace
from typing import Any

from speedstats.formats import entries
from speedstats.formats.source import Source
from speedstats.results.records import Metric, Result

TOOL = "pyperf"
_UNITS = {"second": ("time", "s"), "byte": ("memory", "B")}


@dataclass(frozen=True, kw_only=True)
class _Run:
    values: list[float] = field(default_factory=list)
    samples: list[float] = field(default_factory=list)
    """Early versions of pyperf used this name for the values."""
    metadata: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class _Benchmark:
    runs: list[_Run]
    metadata: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class _File:
    benchmarks: list[_Benchmark]
    metadata: dict[str, Any] = field(default_factory=dict)


def read(source: Source) -> Result | None:
    if not source.has("benchmarks", "version"):
        return None
    file = source.decode(_File, TOOL)
    facts = [_metadata(file, each) for each in file.benchmarks]
    first = facts[0] if facts else {}
    side = entries.side_of(source, TOOL, first.get("commit_id"))
    cores = first.get("cpu_count", "")
    return entries.to_run(
        map(_entry, file.benchmarks, facts),
        replace(side, python_version=first.get("python_version", "").partition(" ")[0] or None),
        entries.machine_of(
            first.get("hostname", ""),
            first.get("cpu_model_name", ""),
            int(cores) if cores.isdecimal() else None,
        ),
        first.get("date", ""),
    )


def _metadata(file: _File, benchmark: _Benchmark) -> dict[str, str]:
    """Merge the metadata. pyperf writes what all runs or benchmarks share once, a level higher."""
    run_metadata = benchmark.runs[0].metadata if benchmark.runs else {}
    merged = file.metadata | benchmark.metadata | run_metadata
    return {key: str(value) for key, value in merged.items()}


def _entry(benchmark: _Benchmark, facts: dict[str, str]) -> entries.Entry:
    metric, unit = _UNITS.get(facts.get("unit", "second"), ("value", ""))
    code = "\n".join(facts.get(f"timeit_{part}", "") for part in ("setup", "stmt")).strip()
    return entries.Entry(
        id=facts.get("name", ""),
        workload=facts.get("name", ""),
        metric=Metric(name=metric),
        unit=unit,
        trials=[run.values or run.samples for run in benchmark.runs],
        workload_hash=hashlib.sha256(code.encode()).hexdigest()[:16] if code else None,
    )
