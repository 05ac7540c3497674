"""Which of a series' shifts are slowdowns that still last."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from speedstats.stats.shifts import Shift, find_shifts, level_now

_SETTLED = 9


@dataclass(frozen=True, kw_only=True)
class Trend:
    shifts: tuple[Shift, ...]
    slowdowns: tuple[Shift, ...]
    now: float


def trend(levels: Sequence[float], tolerance: float) -> Trend:
    """`levels` are logarithms, oldest first, and higher is better."""
    band = math.log1p(tolerance)
    shifts, slowdowns = find_shifts(levels, band), list[Shift]()
    for shift in shifts:
        if shift.after > shift.before:
            slowdowns = [each for each in slowdowns if not _is_back(each, shift.after, band)]
        elif shift.is_drift and slowdowns and slowdowns[-1].is_drift:
            slowdowns[-1] = replace(slowdowns[-1], after=shift.after)  # It only goes on.
        else:
            slowdowns.append(shift)
    now = level_now(levels, shifts)
    # A small step's end may be too small to be found as a shift.
    settled = len(levels) - max((each.first_after for each in shifts), default=0) >= _SETTLED
    lasting = (each for each in slowdowns if not (settled and now >= each.before - band / 3))
    return Trend(shifts=tuple(shifts), slowdowns=tuple(lasting), now=now)


def _is_back(slowdown: Shift, level: float, band: float) -> bool:
    return level >= slowdown.before - min(band, (slowdown.before - slowdown.after) / 2)
