"""Judging a stored case, whose sides were measured separately and perhaps only once."""

import math
from collections.abc import Mapping

from speedstats.core.records import replace
from speedstats.core.units import scale_of
from speedstats.method import crowding, intervals, memory, statuses
from speedstats.method import verdict as rules
from speedstats.method.conditions import Conditions
from speedstats.results.records import (
    STATUS_METRIC,
    Case,
    Gate,
    Interval,
    Measurement,
    Notice,
    ParamValue,
    Result,
    Verdict,
)

CONFIRMING_TRIALS = 5
"""Each side needs this many processes to confirm a change. Fewer can agree by chance."""
_MAX_RATIO = 1e30
_ALLOWED_VERDICTS = {
    "known": ("slower", "same", "unsure", "faster"),
    "assumed": ("slower", "same"),
    "unknown": ("same",),
}
"""If it is not known which way is better, any other verdict leaves the speed gates unsure."""
_ZERO = Notice(code="zero", message="One side's value is zero, so there is no ratio.")


def is_stored(result: Result | Conditions) -> bool:
    """Tell whether the result is a diff, or a run that another tool measured."""
    return result.kind == "diff" or (result.kind == "run" and result.settings.allocator is None)


def judge(case: Case, conditions: Conditions) -> Case:
    error_rate = (1 - conditions.settings.confidence) / conditions.plan.size  # Bonferroni
    verdict, failure = statuses.verdict(case, conditions)
    baseline, speed, bounds = case.baseline, None, None
    trials = [len(side.trials) for side in statuses.sides(case).values()]
    is_crowded = any(trials) and crowding.is_crowded(case, conditions)
    own_codes = (_ZERO.code, crowding.NOTICE.code)
    warnings = tuple(each for each in case.warnings if each.code not in own_codes)
    if is_crowded:
        warnings += (crowding.notice_for(case),)
    if verdict is None and baseline:
        speed = _relative_speed(case, baseline, error_rate)
        verdict = _verdict_without_ratio(case, baseline)
        if speed and is_crowded:
            speed = bounds = Interval(estimate=speed.estimate)
        elif speed:
            bounds = _bounds(speed, conditions.settings.tolerance)
            verdict = rules.verdict(bounds, conditions.settings.tolerance)
            if verdict not in _ALLOWED_VERDICTS[case.metric.direction]:
                verdict, bounds = "unsure", None
        elif verdict == "same":
            bounds = Interval(estimate=1, low=1, high=1)
        elif 0 in (baseline.value, case.candidate.value):
            warnings += (_ZERO,)
    gates = tuple(_mark_gate(gate, case, bounds, is_crowded) for gate in case.gates)
    return replace(
        case,
        verdict=verdict,
        failure=failure,
        relative_speed=speed,
        confirmed=bool(speed and speed.low is not None) and min(trials) >= CONFIRMING_TRIALS,
        gates=gates,
        marker=rules.worst(gate.marker for gate in gates),
        warnings=warnings,
    )


def base_value(side: Measurement) -> float | None:
    """Return the side's value in its base unit, such as seconds or bytes."""
    if side.status != "ok" or side.value is None:
        return None
    return side.value * scale_of(side.unit)[1]


def is_valueless(case: Case) -> bool:
    """Tell whether the case only passes or fails, and so has no value to compare."""
    is_accuracy = case.params.get("scenario") == "accuracy" and case.metric.name == "error"
    return is_accuracy or case.metric.name == STATUS_METRIC


def matches_without_shape(
    params: Mapping[str, ParamValue], fuller: Mapping[str, ParamValue]
) -> bool:
    """Tell whether `params` equals `fuller` but lacks its batch size or input shape.

    A case that failed early may not know those. It then matches every size and shape.
    """
    is_part = params.items() < fuller.items()
    return is_part and fuller.keys() - params.keys() <= {"batch_size", "input_shape"}


def _verdict_without_ratio(case: Case, baseline: Measurement) -> Verdict:
    is_ok = baseline.status == case.candidate.status == "ok"
    is_same = is_valueless(case) or baseline.value == case.candidate.value == 0
    return "same" if is_ok and is_same else "unsure"


def _relative_speed(case: Case, baseline: Measurement, error_rate: float) -> Interval | None:
    before, after = base_value(baseline), base_value(case.candidate)
    if not (before and after) or is_valueless(case):
        return None
    ratio = before / after if case.metric.better == "lower" else after / before
    # Rounding removes the floating-point error that converting the units added.
    ratio = float(f"{min(max(ratio, 1 / _MAX_RATIO), _MAX_RATIO):.12g}")
    if not (baseline.trials and case.candidate.trials):
        return Interval(estimate=ratio)
    first, second = _repeats(baseline), _repeats(case.candidate)
    if min(len(first), len(second)) < 2:
        return Interval(estimate=ratio)
    width = math.exp(intervals.unpaired_width(first, second, error_rate))
    return Interval(estimate=ratio, low=ratio / width, high=ratio * width)


def _repeats(side: Measurement) -> list[float]:
    """Return each process's mean, or a single process's samples, divided by the side's value."""
    trials = [trial.samples for trial in side.trials if trial.samples]
    found = trials[0] if len(trials) == 1 else [math.fsum(each) / len(each) for each in trials]
    return [min(each / (side.value or 1), _MAX_RATIO) for each in found]


def _bounds(speed: Interval, tolerance: float) -> Interval:
    """Return the interval, or the estimate as one. A change equal to the tolerance is `same`."""
    if speed.low is not None:
        return speed
    edges = (1 + tolerance, 1 / (1 + tolerance))
    point = next((e for e in edges if math.isclose(e, speed.estimate)), speed.estimate)
    return Interval(estimate=point, low=point, high=point)


def _mark_gate(gate: Gate, case: Case, speed: Interval | None, is_crowded: bool) -> Gate:
    own, side = None, case.candidate
    if gate.kind in ("max_time", "max_memory") and (value := base_value(side)) is not None:
        factor = 1000 if gate.kind == "max_time" else 1  # A time limit is in milliseconds.
        point, size = float(f"{value * factor:.12g}"), factor * scale_of(side.unit)[1]
        low, high = (point if end is None else end * size for end in (side.low, side.high))
        own = Interval(estimate=point, low=0 if is_crowded else low, high=high)
    peak = own if scale_of(side.unit)[0] == "size" else memory.candidate_bytes(case)
    return replace(gate, marker=rules.marker(gate, speed, own, peak))
