"""Formatting times, ratios and other values for people to read."""

import math
from collections.abc import Sequence

from speedstats.core.units import SECONDS_PER_UNIT, scale_of
from speedstats.results.records import Interval, Measurement

_DISPLAY_UNITS = ("s", "ms", "µs", "ns")
_MAX_RATIO_IN_ONE_UNIT = 1000
_PLAIN_FORMATS = {"off": "{:.1e} off", "samples": "batch {:.0f}"}


def seconds(side: Measurement | None) -> float | None:
    """Return the side's value in seconds, or None if it has no value or is not a time."""
    if side is None or side.value is None or scale_of(side.unit)[0] != "time":
        return None
    return side.value * scale_of(side.unit)[1]


def value_text(side: Measurement, beside: Measurement | None, digits: int = 4) -> str:
    """Format a value in a unit that also suits the other side, so they are easy to compare."""
    own, other = seconds(side), seconds(beside)
    if side.value is not None and side.unit in _PLAIN_FORMATS:
        return _PLAIN_FORMATS[side.unit].format(side.value)
    if own is None:
        number = "" if side.value is None else number_text(side.value, digits)
        return f"{number} {side.unit}".strip() if number else ""
    unit = _unit(other if other and other < own < other * _MAX_RATIO_IN_ONE_UNIT else own)
    return f"{number_text(own / SECONDS_PER_UNIT[unit], digits)} {unit}"


def limit_text(limit_s: float) -> str:
    """Format a time limit with the digits that the user gave."""
    unit = _unit(limit_s)
    return f"{limit_s / SECONDS_PER_UNIT[unit]:g} {unit}"


def time_range_text(times_s: Sequence[float]) -> str:
    """Format the range of some times, such as `410 ms` or `410 ms to 1.20 s`."""
    ends = (rough_time_text(min(times_s)), rough_time_text(max(times_s)))
    return " to ".join(dict.fromkeys(ends))


def speed_text(speed: Interval) -> str:
    estimate = ratio_text(speed.estimate)
    if speed.low is None or speed.high is None:
        return f"{estimate} (no interval)"
    return f"{estimate} ({ratio_text(speed.low)}–{ratio_text(speed.high)})"


def percent_text(fraction: float) -> str:
    return f"{fraction * 100:g}%"


def rough_time_text(time_s: float) -> str:
    unit = _unit(time_s)
    return f"{number_text(time_s / SECONDS_PER_UNIT[unit], 3)} {unit}"


def ratio_text(ratio: float) -> str:
    # A 3% tolerance ends at 0.971 and 1.030, which two decimals would blur.
    return number_text(ratio, 4 if ratio >= 1 else 3)


def _unit(time_s: float) -> str:
    fitting = (unit for unit in _DISPLAY_UNITS if time_s >= SECONDS_PER_UNIT[unit])
    return next(fitting, "ns" if time_s else "s")


def number_text(number: float, digits: int = 4) -> str:
    """Format a number with at least that many significant digits, such as `62,610` or `0.1250`."""
    if not 1e-4 <= number < 1e15:
        return f"{number:.{digits}g}"
    magnitude = math.floor(math.log10(float(f"{number:.{digits}g}")))
    return f"{number:{',' * (magnitude > 3)}.{max(0, digits - 1 - magnitude)}f}"
