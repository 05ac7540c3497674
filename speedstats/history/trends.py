"""Decides which slowdowns and failures of a series are still present."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from speedstats.history.change_points import Shift, find_shifts, level_now

_SETTLED = 9
_QUIET_RUNS = 3


@dataclass(frozen=True, kw_only=True)
class Trend:
    shifts: tuple[Shift, ...]
    slowdowns: tuple[Shift, ...]
    now: float


def trend(levels: Sequence[float], tolerance: float) -> Trend:
    """Find the trend of `levels`, which are logarithms, oldest first, where higher is better."""
    band = math.log1p(tolerance)
    shifts, slowdowns = find_shifts(levels, band), list[Shift]()
    for shift in shifts:
        if shift.after > shift.before:
            slowdowns = [each for each in slowdowns if not is_back(each, shift.after, band)]
        elif slowdowns and _is_one_drift(slowdowns[-1], shift, band):
            slowdowns[-1] = replace(slowdowns[-1], after=shift.after, is_drift=True)
        else:
            slowdowns.append(shift)
    now = level_now(levels, shifts)
    # The recovery from a small step can be too small to be found as a shift of its own.
    settled = len(levels) - max((each.first_after for each in shifts), default=0) >= _SETTLED
    lasting = (each for each in slowdowns if not (settled and now >= each.before - band / 3))
    return Trend(shifts=tuple(shifts), slowdowns=tuple(lasting), now=now)


def is_back(slowdown: Shift, level: float, band: float) -> bool:
    return level >= slowdown.before - min(band, (slowdown.before - slowdown.after) / 2)


def failing_since(failed: Sequence[bool]) -> int | None:
    """Return the index at which the current failure began, or None if it has ended.

    A flaky failure ends only after several good runs in a row.
    """
    recent = failed[-_QUIET_RUNS - 1 :]
    if not any(recent):
        return None
    first = last = len(failed) - 1 - recent[::-1].index(True)
    while earlier := [n for n in range(max(first - _QUIET_RUNS - 1, 0), first) if failed[n]]:
        first = earlier[0]
    return first if failed[-1] or not all(failed[first : last + 1]) else None


def _is_one_drift(earlier: Shift, later: Shift, band: float) -> bool:
    """Tell whether two shifts belong to one drift. Noise can make a part of it look like a step."""
    both = (earlier, later)
    is_gradual = all(each.is_drift or each.before - each.after < 1.5 * band for each in both)
    return is_gradual and any(each.is_drift for each in both)
