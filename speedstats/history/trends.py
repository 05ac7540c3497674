"""Decides which slowdowns and failures of a series are still present."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median

import numpy as np

from speedstats.history.change_points import Shift, as_drift, find_shifts
from speedstats.history.robust_fit import Values

_SETTLED = 9
_QUIET_RUNS = 3


@dataclass(frozen=True, kw_only=True)
class Trend:
    shifts: tuple[Shift, ...]
    slowdowns: tuple[Shift, ...]
    now: float


def trend(
    levels: Sequence[float], tolerance: float, errors: Sequence[float] | None = None
) -> Trend:
    """Find the trend of `levels`, which are logarithms, oldest first, where higher is better."""
    band, slowdowns = math.log1p(tolerance), list[Shift]()
    shifts = _in_hindsight(find_shifts(levels, band, errors), levels, errors, band)
    for shift in shifts:
        if shift.after > shift.before:
            slowdowns = [each for each in slowdowns if not is_back(each, shift.after, band)]
        elif slowdowns and slowdowns[-1].is_drift and shift.is_drift:
            slowdowns[-1] = replace(slowdowns[-1], after=shift.after, first_after=shift.first_after)
        else:
            slowdowns.append(shift)
    start = _start(shifts)
    now = median(levels[max(start, len(levels) - _SETTLED) :])
    # The recovery from a small step can be too small to be found as a shift of its own.
    settled = len(levels) - start >= _SETTLED
    lasting = (each for each in slowdowns if not (settled and now >= each.before - band / 3))
    return Trend(shifts=tuple(shifts), slowdowns=tuple(lasting), now=now)


def _in_hindsight(
    shifts: Sequence[Shift], levels: Sequence[float], errors: Sequence[float] | None, band: float
) -> list[Shift]:
    """The points after a shift show whether it is part of a drift, and how far that went."""
    values, own = np.array(levels, float), np.array(errors or [0] * len(levels), float)
    found: list[Shift] = []
    for shift, later in itertools.zip_longest(shifts, shifts[1:]):
        end = max(later.last_before, shift.found_at) + 1 if later else len(levels)
        step = _resized(shift.first_seen or shift, values[:end], band)
        is_expected = any(each.is_drift for each in (shift, *found[-1:]))
        found.append(as_drift([shift], values, own, _start(found), end, is_expected) or step)
        while len(found) > 1 and (
            merged := as_drift(found[-2:], values, own, _start(found[:-2]), end, is_expected=True)
        ):
            found[-2:] = [merged]
    return found


def _resized(step: Shift, values: Values, band: float) -> Shift:
    """Give a step the level that it has settled at, as long as that is still a step."""
    since = values[step.first_after :]
    level = float(np.median(since)) if len(since) >= _SETTLED else step.after
    size = math.copysign(1, step.after - step.before) * (level - step.before)
    return replace(step, after=level) if size > band else step


def _start(earlier: Sequence[Shift]) -> int:
    return earlier[-1].next_start if earlier else 0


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
