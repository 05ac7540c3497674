"""Verdicts and markers from intervals.

`indifference` is the share of the tolerance that an interval must rule out before a change is
called `slower` or `faster`. With the default of none, it must only rule out no change at all.
"""

from collections.abc import Iterable

from speedstats.results.records import Gate, Interval, Marker, Verdict

_WORST_FIRST: tuple[Marker, ...] = ("fail", "unsure", "pass")


def verdict(speed: Interval, tolerance: float, indifference: float = 0) -> Verdict:
    if speed.low is None or speed.high is None:
        return "unsure"
    tolerated, trivial = 1 + tolerance, 1 + indifference * tolerance
    if speed.high < 1 / trivial and speed.estimate < 1 / tolerated:
        return "slower"
    if speed.low > trivial and speed.estimate > tolerated:
        return "faster"
    return "same" if 1 / tolerated <= speed.low and speed.high <= tolerated else "unsure"


def marker(
    gate: Gate,
    speed: Interval | None,
    time_ms: Interval | None,
    peak_bytes: Interval | None = None,
    indifference: float = 0,
) -> Marker:
    """`time_ms` and `peak_bytes` are the candidate's."""
    measured = {"max_time": time_ms, "max_memory": peak_bytes}.get(gate.kind, speed)
    if measured is None or measured.low is None or measured.high is None:
        return "unsure"
    match gate.kind:
        case "not_slower":
            fails = verdict(measured, gate.limit, indifference) == "slower"
            passes = measured.low >= 1 / (1 + gate.limit)
        case "min_speed":
            fails, passes = measured.high < gate.limit, measured.low >= gate.limit
        case "max_time" | "max_memory":
            fails, passes = measured.low > gate.limit, measured.high <= gate.limit
    return "fail" if fails else "pass" if passes else "unsure"


def worst(markers: Iterable[Marker]) -> Marker | None:
    found = set(markers)
    return next((each for each in _WORST_FIRST if each in found), None)
