"""Turns one case of a run into a point of its series, and the segment that the point is in."""

import math
import statistics
from typing import Any

from speedstats.core.digests import digest
from speedstats.core.text import counted
from speedstats.core.units import scale_of
from speedstats.history.records import RATIO
from speedstats.method import crowding, intervals, stored_cases
from speedstats.method.conditions import Conditions
from speedstats.method.statuses import is_on_accelerator
from speedstats.reports.sides import build_text, setting_texts
from speedstats.results.builds import work_settings
from speedstats.results.measures import measure_of
from speedstats.results.records import Case, Interval, Machine, Result, Side

_BASE_UNITS = {"time": "s", "size": "B"}
_MISMATCH = "The sides did different work"
_MAX_LEVEL = 100.0


def point_of(case: Case, result: Result) -> dict[str, Any]:
    side = case.candidate
    is_mismatch = case.verdict == "mismatch"
    signature = side.fault and (side.fault.signature or side.fault.message)
    found = _interval(case, result) if side.status == "ok" and not is_mismatch else None
    sign = 1 if _is_ratio(case, result) or case.metric.better == "higher" else -1
    bounds = (found.low, found.high) if found else ()
    ends = sorted(sign * _log(end) for end in bounds if end is not None)
    return {
        "status": "error" if is_mismatch else side.status,
        "is_excused": case.failure == "known" or (case.failure == "both" and result.kind != "diff"),
        "level": sign * _log(found.estimate) if found else None,
        "low": ends[0] if ends else None,
        "high": ends[-1] if ends else None,
        "signature": storable(_MISMATCH if is_mismatch else (signature or "")[:500]) or None,
    }


def segment_of(case: Case, result: Result) -> dict[str, Any]:
    """Describe what must match for two points to be comparable. The host's name may differ."""
    machine, is_ratio = result.machines.get(case.machine or ""), result.kind == "compare"
    side, reference = case.candidate, result.baseline if is_ratio else None
    kind = scale_of(side.unit)[0]
    unit = RATIO if is_ratio else _BASE_UNITS.get(kind, kind.replace("/time", "/s"))
    better = "higher" if is_ratio else case.metric.better
    parts = [
        reference and reference_text(reference),
        machine and machine.cpu,
        machine and machine.cores and f"{machine.cores} cores",
        machine and machine.accelerator,
        *(_on_accelerator(result, machine) if is_on_accelerator(case) else ()),
        result.settings.allocator and f"{result.settings.allocator} allocator",
        result.settings.threads and counted(result.settings.threads, "thread"),
        side.workload_hash and f"workload {side.workload_hash[:12]}",
        result.candidate and ", ".join(setting_texts(work_settings(result.candidate)).values()),
    ]
    description = storable(" · ".join(str(part) for part in parts if part))
    key = digest(description, unit, better, case.metric.name)
    described = {"unit": storable(unit), "better": better, "description": description}
    return {"key": key, "measure": measure_of(case), **described}


def _on_accelerator(result: Result, machine: Machine | None) -> list[str | None]:
    """The first release's ways add nothing, so that they go on with its segments."""
    loop, tf32 = result.settings.loop, result.settings.tf32
    return [
        f"driver {machine.driver}" if machine and machine.driver else None,
        f"{loop} loop" if loop not in (None, "classic") else None,
        f"TF32 {tf32}" if tf32 not in (None, "default") else None,
    ]


def reference_text(reference: Side) -> str:
    """Return the start of the description of a ratio's segment."""
    return storable(f"against {build_text(reference)}")


def storable(text: str) -> str:
    """Replace NUL, which PostgreSQL rejects, and lone surrogates, which UTF-8 cannot encode."""
    return text.replace("\0", "?").encode(errors="replace").decode()


def _is_ratio(case: Case, result: Result) -> bool:
    return result.kind == "compare" and not stored_cases.is_valueless(case)


def _interval(case: Case, result: Result) -> Interval | None:
    if _is_ratio(case, result):
        return (
            None if crowding.invalidates_ratio(case, Conditions.of(result)) else case.relative_speed
        )
    side, value = case.candidate, stored_cases.base_value(case.candidate)
    if stored_cases.is_valueless(case) or crowding.is_crowded(case, Conditions.of(result)):
        return None
    if not (value and side.value):
        return None
    if side.low is not None and side.high is not None:
        size = value / side.value
        return Interval(estimate=value, low=side.low * size, high=side.high * size)
    shares = [statistics.fmean(t.samples) / side.value for t in side.trials if t.samples]
    if len(shares) < stored_cases.CONFIRMING_TRIALS:
        return Interval(estimate=value)
    # The Bonferroni correction divides the error rate among the cases.
    rate = (1 - result.settings.confidence) / len(result.cases)
    width = math.exp(intervals.unpaired_width(shares, [1, 1], rate))
    return Interval(estimate=value, low=value / width, high=value * width)


def _log(number: float) -> float:
    return min(max(math.log(number), -_MAX_LEVEL), _MAX_LEVEL) if number > 0 else -_MAX_LEVEL
