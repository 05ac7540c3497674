"""Whether a side's times have stopped falling."""

import itertools
import statistics
from collections.abc import Sequence

_STEP_FALL = 0.9
_WINDOW_FALL = 0.8
_GAP_FALL = 0.88
_SHORTEST_THIRD = 3
_FAINTEST_SLOW_START, _SLOW_START = 1.02, 1.08
"""What counts as slower, where the last samples are steady and where they are not."""
_SHORTEST_SLOW_START = 4
_PLAINLY_SLOW = 2


def has_settled(times: Sequence[float]) -> bool:
    """Whether the latest is not clearly the fastest yet."""
    return len(times) >= 2 and times[-1] >= _STEP_FALL * min(times[:-1])


def is_falling(times: Sequence[float], other: Sequence[float] | None = None) -> bool:
    """Whether the last third of the samples is clearly faster than the first.

    The other side's samples, taken in alternation, tell a fall from the machine's own drift, so
    with them a smaller one counts.
    """
    third = (len(times) + 1) // 3
    if third < _SHORTEST_THIRD:
        return False
    fall = _fall(times, third)
    return fall < _WINDOW_FALL or (
        other is not None and fall < _GAP_FALL * min(_fall(other, third), 1)
    )


def slow_start(times: Sequence[float], other: Sequence[float]) -> int:
    """How many samples at the start are clearly slower, against the other side, than the last."""
    ratios = [a / b for a, b in zip(times, other, strict=True)]
    last = ratios[-max(len(ratios) // 3, 2) :]
    level = statistics.median(last)
    noise = (max(last) - min(last)) / level
    least = level * min(max(1 + noise, _FAINTEST_SLOW_START), _SLOW_START)
    if max(ratios[:2]) < least:  # A slow spell that comes later is part of the work.
        return 0
    # A spike on the other side must not cut the run short, so two slow samples outweigh one gap.
    scores = itertools.accumulate(1 if ratio >= least else -2 for ratio in ratios)
    score, length = max(zip(scores, itertools.count(1)))
    return length if score >= _SHORTEST_SLOW_START else 0


def plain_slow_start(times: Sequence[float]) -> int:
    """The same without the other side, which may start as slowly: far beyond a machine's drift."""
    least = _PLAINLY_SLOW * statistics.median(times[-max(len(times) // 3, 2) :])
    length = sum(1 for _ in itertools.takewhile(lambda time: time > least, times))
    return length if length >= _SHORTEST_SLOW_START else 0


def _fall(times: Sequence[float], third: int) -> float:
    return statistics.median(times[-third:]) / statistics.median(times[:third])
