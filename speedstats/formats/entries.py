"""Turning the entries of another tool's file into the records of a run."""

import math
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from speedstats.core.dates import parse_date
from speedstats.core.errors import InputError
from speedstats.core.records import replace
from speedstats.core.units import scale_of
from speedstats.formats.source import Source
from speedstats.results.records import (
    FAILED_STATUSES,
    STATUS_METRIC,
    Case,
    Fault,
    Machine,
    Measurement,
    Metric,
    Notice,
    ParamValue,
    Result,
    Side,
    Status,
    Trial,
)
from speedstats.results.signatures import signature

MAX_CASES = 200_000
MAX_NAME_CHARACTERS = 2000
MAX_AXES = 40
MAX_VALUE = 1e18
_MESSAGE_CHARACTERS = 2000
FAILURES_ONLY = Notice(
    code="failures_only",
    message="A file lists only failures, so a case that it leaves out counts as passing. "
    "It may not have been run.",
)
BLANK_CASE = Case(id="blank", baseline=None, candidate=Measurement(status="ok"))
"""Copying this is far quicker than making a record with all its defaults."""
# The first pattern that matches gives the status.
_STATUSES: dict[Status, re.Pattern[str]] = {
    "skipped": re.compile(r"^(skip|skipped|pass_due_to_skip|not[ _]run|n/?a|-*)$"),
    "ok": re.compile(r"^(ok|pass|passed|success|succeeded|successful|done|completed?|true|yes)$"),
    "unsupported": re.compile(r"^(not[ _]?implemented|unsupported|not[ _]supported)"),
    "oom": re.compile(r"out[ _]?of[ _]?(device_|host_)?(memory|resources)|(\b|_)oom\b|bad_alloc"),
    "timeout": re.compile(r"timeout|timed[ _]out"),
    "crashed": re.compile(r"segfault|segmentation|core dumped|killed|crash|terminates with code"),
}


class Stamp(NamedTuple):
    """What tells the runs in one file apart, and the repeats within a run."""

    commit: str = ""
    date: str = ""
    repeat: str = ""


_NO_STAMP = Stamp()


@dataclass(kw_only=True)
class Entry:
    """One line or record of a file. Entries with the same id are repeats of one case."""

    id: str
    workload: str
    params: Mapping[str, ParamValue] = field(default_factory=dict)
    metric: Metric = field(default_factory=Metric)
    unit: str = ""
    trials: Sequence[Sequence[float]] = ()
    """There is one sequence of samples for each process."""
    status: Status = "ok"
    message: str = ""
    workload_hash: str | None = None
    alias: str | None = None
    stamp: Stamp = _NO_STAMP


def status_of(text: str) -> Status:
    lowered = " ".join(text[:_MESSAGE_CHARACTERS].lower().split())
    return next((status for status, form in _STATUSES.items() if form.search(lowered)), "error")


def failure_of(text: str) -> Status:
    """Return the failed status for a text that is known to be an error message."""
    return status if (status := status_of(text)) in FAILED_STATUSES else "error"


def param_value(text: str) -> ParamValue:
    return int(text) if re.fullmatch(r"0|[1-9][0-9]{0,14}", text) else text


def case_id(workload: str, params: Mapping[str, ParamValue]) -> str:
    return " ".join([workload, *(f"{key}={value}" for key, value in sorted(params.items()))])


def natural_order(name: str) -> list[str | int]:
    """Return a sort key under which `size=8` comes before `size=16`."""
    parts = re.split(r"([0-9]{1,18})", name)
    return [int(part) if position % 2 else part for position, part in enumerate(parts)]


def plain_spelling(case_id: str) -> str:
    """Return an id as it is matched: `size=256.0` is `size=256`, and Unicode forms are equal."""
    return unicodedata.normalize("NFKC", re.sub(r"(=-?\d+)\.0+(?= |$)", r"\1", case_id))


def machine_of(
    host: str = "", cpu: str = "", cores: int | None = None, accelerator: str | None = None
) -> Machine | None:
    cores = cores if cores and 0 < cores < 10**6 else None
    if not (host or cpu or cores or accelerator):
        return None
    return Machine(host=host, cpu=cpu, cores=cores, accelerator=accelerator)


def side_of(source: Source, tool: str, commit: str | None = None) -> Side:
    return Side(target=source.path.name, origin=f"{source.path} ({tool})", commit=commit or None)


def to_run(
    entries: Iterable[Entry], side: Side, machine: Machine | None = None, date: str = ""
) -> Result:
    """Collect the entries into a run, which is not judged yet."""
    repeats: dict[str, list[Entry]] = {}
    for entry in entries:
        repeats.setdefault(entry.id, []).append(entry)
        if len(repeats) > MAX_CASES:
            raise InputError(f"it has more than the limit of {MAX_CASES:,} cases. Split it.")
    return Result(
        kind="run",
        outcome="error",
        complete=True,
        started_at=parse_date(date),
        candidate=side,
        machines={machine.host: machine} if machine else {},
        cases=tuple(_case(each, machine) for each in repeats.values()),
    )


def _case(repeats: list[Entry], machine: Machine | None) -> Case:
    # The choice of the first entry must not depend on the order of the rows.
    first = repeats[0] if len(repeats) == 1 else min(repeats, key=_worst_first)
    if not 0 < len(first.id) <= MAX_NAME_CHARACTERS or len(first.params) > MAX_AXES:
        raise InputError(
            f"the case {first.id[:50]!r} must have a name of 1 to {MAX_NAME_CHARACTERS} "
            f"characters, and at most {MAX_AXES} axes. Rename it."
        )
    return replace(
        BLANK_CASE,
        id=first.id,
        alias=None if first.alias == first.id else first.alias,
        workload=first.workload,
        params=dict(first.params),
        metric=first.metric,
        machine=machine.host if machine else None,
        candidate=_measurement(first, repeats),
    )


def _worst_first(entry: Entry) -> tuple[object, ...]:
    is_ok = entry.status == "ok"
    return (
        entry.status not in FAILED_STATUSES,
        not is_ok,
        not entry.trials,
        entry.message,
        entry.unit,
        entry.alias or "",
    )


def _measurement(first: Entry, repeats: list[Entry]) -> Measurement:
    if first.status != "ok":
        return _without_value(first, first.status, first.message or first.status)
    trials = [tuple(trial) for trial in first.trials if trial]
    if len(repeats) > 1:
        trials = sorted(trial for each in repeats for trial in _in_unit(each, first.unit))
    samples = [sample for trial in trials for sample in trial]
    if not samples:
        if first.metric.name == STATUS_METRIC:
            return Measurement(status="ok", unit="")
        return _without_value(first, "skipped", "The file gives no value.")
    if not all(abs(sample) <= MAX_VALUE for sample in samples):
        return _without_value(first, "error", "The value is not a number, or is beyond 1e18.")
    if min(samples) < 0:
        return _without_value(first, "skipped", "The value is below zero, so it has no ratio.")
    return replace(
        BLANK_CASE.candidate,
        value=math.fsum(samples) / len(samples),
        unit=first.unit,
        workload_hash=first.workload_hash,
        trials=tuple(Trial(samples=trial) for trial in trials) if len(samples) > 1 else (),
    )


def _in_unit(entry: Entry, unit: str) -> list[tuple[float, ...]]:
    (kind, size), (wanted_kind, wanted_size) = scale_of(entry.unit), scale_of(unit)
    if entry.status != "ok" or not entry.trials:
        return []
    if kind != wanted_kind:
        raise InputError(
            f"the case {entry.id[:200]!r} is given in both {entry.unit or 'no unit'} and "
            f"{unit or 'no unit'}. Add a column named metric that tells those rows apart."
        )
    factor = size / wanted_size
    return [tuple(sample * factor for sample in trial) for trial in entry.trials if trial]


def _without_value(entry: Entry, status: Status, message: str) -> Measurement:
    message = message[:_MESSAGE_CHARACTERS]
    fault = Fault(message=message, signature=signature(message))
    return Measurement(status=status, unit=entry.unit, fault=fault)


def with_figure(entry: Entry, figure: float | str | None) -> Entry:
    """Give the entry its value. Text is read as a status: tools write one in place of a number."""
    if isinstance(figure, float | int):
        return replace(entry, trials=[[figure]])
    text = figure or ""
    if re.fullmatch(r"\d+(\.\d*)?([eE][-+]?\d+)?", text):
        return replace(entry, trials=[[float(text)]])
    status = status_of(text)
    metric = Metric(name=STATUS_METRIC) if status == "ok" else entry.metric
    return replace(entry, status=status, message=text, metric=metric)


def in_milliseconds(side: Measurement) -> tuple[float | None, str]:
    """Return the value and its unit for export. A time is converted to ms, and nothing else is."""
    kind, size = scale_of(side.unit)
    if kind != "time":
        return side.value, side.unit
    return side.value and float(f"{side.value * size * 1000:.12g}"), "ms"
