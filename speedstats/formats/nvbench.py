"""NVIDIA's nvbench, as JSON or CSV. A case's value is its mean GPU time."""

import re
from dataclasses import dataclass, replace
from typing import Any

from speedstats.formats.source import Source
from speedstats.formats.tables import records
from speedstats.formats.tables.sheet import Sheet, Table

TOOL = "nvbench"
_SUMMARIES = {
    "nv/cold/time/gpu/mean": "GPU Time (sec)",
    "nv/cold/time/cpu/mean": "CPU Time (sec)",
    "nv/cpu_only/time/cpu/mean": "CPU Time (sec)",
    "nv/batch/time/gpu/mean": "Batch GPU (sec)",
    "nv/cold/bw/item_rate": "Elem/s (elem/sec)",
    "nv/cold/bw/global/bytes_per_second": "GlobalMem BW (bytes/sec)",
}
"""These are the titles that the CSV gives to the tags of the JSON."""
_NOT_AXES = re.compile(r"Device Name|Skipped|Samples|Noise|BWUtil|Size|Elements|.*\(.*\)")


@dataclass(frozen=True, kw_only=True)
class _Value:
    name: str
    value: Any


@dataclass(frozen=True, kw_only=True)
class _Summary:
    tag: str
    data: list[_Value] | None = None


@dataclass(frozen=True, kw_only=True)
class _State:
    device: int | None = None
    axis_values: list[_Value] | None = None
    summaries: list[_Summary] | None = None
    is_skipped: bool = False


@dataclass(frozen=True, kw_only=True)
class _Benchmark:
    name: str
    states: list[_State] | None = None


@dataclass(frozen=True, kw_only=True)
class _File:
    benchmarks: list[_Benchmark]


def read(source: Source) -> Table | None:
    if source.has("benchmarks", "devices"):
        benchmarks = source.decode(_File, TOOL).benchmarks
        rows = [_row(each.name, state) for each in benchmarks for state in each.states or ()]
        axes = {
            a.name for b in benchmarks for state in b.states or () for a in state.axis_values or ()
        }
        return _table(records.parse(rows or [{}]), axes)
    if source.sheet and source.has_titles("Benchmark", "Device", "Device Name", "Skipped"):
        return _from_csv(source.sheet)
    return None


def _row(name: str, state: _State) -> dict[str, Any]:
    figures = {
        _SUMMARIES[summary.tag]: each.value
        for summary in state.summaries or ()
        for each in summary.data or ()
        if summary.tag in _SUMMARIES and each.name == "value"
    }
    axes = {each.name: each.value for each in state.axis_values or ()}
    return {"Benchmark": name, "Device": state.device, **axes, **figures}


def _from_csv(sheet: Sheet) -> Table:
    """A later benchmark's axes come after the figures. A skipped case has axes and no figures."""
    skipped = sheet.titles.index("Skipped")
    later = (title for title in sheet.titles[skipped:] if not _NOT_AXES.fullmatch(title))
    axes = {title for title in (*sheet.titles[3:skipped], *later) if not title.endswith("(pow2)")}
    # Each time has a `Noise` and `Samples` of its own, and a column without a title is not read.
    is_kept = {"Benchmark", "Device", *axes, *_SUMMARIES.values()}.__contains__
    return _table(replace(sheet, titles=tuple(t if is_kept(t) else "" for t in sheet.titles)), axes)


def _table(sheet: Sheet, axes: set[str]) -> Table:
    time = "GPU Time (sec)" if "GPU Time (sec)" in sheet.titles else "CPU Time (sec)"
    keys = ("Benchmark", *sorted(axes))
    return Table(sheet=sheet, tool=TOOL, keys=keys, settings=("Device",), metrics=(time,))
