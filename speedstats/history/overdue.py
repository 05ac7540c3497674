"""Learns the schedule of regular runs, to tell when the next one is overdue."""

import itertools
import statistics
from collections.abc import Sequence

_SAME_ARRIVAL_S = 3 * 3600
_MIN_GAPS, _RECENT_GAPS = 3, 30
_GRACE = 0.5
_LONGEST_PAUSE = 3.5
"""A regular schedule may pause for this many usual gaps. A weekend is three."""


def arrivals(times_s: Sequence[float]) -> list[float]:
    """Merge runs that are within three hours into one arrival, at the time of the first."""
    found: list[float] = []
    for time_s in sorted(times_s):
        if not found or time_s - found[-1] > _SAME_ARRIVAL_S:
            found.append(time_s)
    return found


def due_s(times_s: Sequence[float]) -> float | None:
    """Return the time at which the next run is overdue, or None if the runs are irregular."""
    times = arrivals(times_s)
    gaps = sorted(b - a for a, b in itertools.pairwise(times[-_RECENT_GAPS - 1 :]))
    if len(gaps) < _MIN_GAPS:
        return None
    usual, longest = statistics.median(gaps), gaps[int(0.9 * (len(gaps) - 1))]
    is_regular = longest <= _LONGEST_PAUSE * usual and gaps[len(gaps) // 4] >= _GRACE * usual
    return times[-1] + longest + _GRACE * usual if is_regular else None
