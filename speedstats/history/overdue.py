"""Whether a run that comes regularly is overdue."""

import itertools
import statistics
from collections.abc import Sequence

_TOGETHER_S = 3 * 3600
_FEWEST_GAPS, _RECENT_GAPS = 3, 30
_GRACE = 0.5
_LONGEST_PAUSE = 3.5
"""In usual gaps. A weekend is three."""


def arrivals(times_s: Sequence[float]) -> list[float]:
    """Runs within three hours of one another arrive as one, at the first of them."""
    found: list[float] = []
    for time_s in sorted(times_s):
        if not found or time_s - found[-1] > _TOGETHER_S:
            found.append(time_s)
    return found


def due_s(times_s: Sequence[float]) -> float | None:
    """When the next is overdue. None where they keep no schedule."""
    times = arrivals(times_s)
    gaps = sorted(b - a for a, b in itertools.pairwise(times[-_RECENT_GAPS - 1 :]))
    if len(gaps) < _FEWEST_GAPS:
        return None
    usual, longest = statistics.median(gaps), gaps[int(0.9 * (len(gaps) - 1))]
    is_regular = longest <= _LONGEST_PAUSE * usual and gaps[len(gaps) // 4] >= _GRACE * usual
    return times[-1] + longest + _GRACE * usual if is_regular else None
