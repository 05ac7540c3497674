"""Lasting steps and slow drift in a series of logarithms, where spikes are no change.

The series is read from its start, and a shift is decided with the points up to the one at which it
shows. So later points never take one back, and checking after every point costs no false alarms.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, median

LASTING = 4
"""Points in a row. Three spikes in a row are too common."""
_RECENT, _NOISE_POINTS, _ANCHOR_POINTS = 20, 60, 30
_WINDOWS = (10, 25)
_EVERY_POINT, _MOST_POINTS, _A_WINDOW = 1.5, 2.7, 5.0
"""How many standard errors each test asks for."""
_COMMON, _RARE = 0.15, 1e-6
_USUAL_MOVE = 4.5
"""In median moves: three standard deviations."""
_WANDERING = 0.75
"""The scatter counts only where it clearly exceeds the jitter, since it is the rougher figure."""
_MAD_TO_SD = 1.4826
_MEDIAN_TO_MEAN = 1.2533


@dataclass(frozen=True, kw_only=True)
class Shift:
    last_before: int
    first_after: int
    """A point between these two was a spike, which could belong to either."""
    found_at: int
    before: float
    after: float
    is_drift: bool = False


def find_shifts(levels: Sequence[float], band: float) -> list[Shift]:
    """`band` is the logarithm of one plus the tolerance."""
    found: list[Shift] = []
    start, anchor = 0, None
    for end in range(2 * LASTING, len(levels) + 1):
        if end - start < 2 * LASTING:
            continue
        if anchor is None and end - start >= _ANCHOR_POINTS + _WINDOWS[-1]:
            anchor = median(levels[start : start + _ANCHOR_POINTS])
        shift = _sudden(levels, start, end, band) or _slow(levels, start, end, band, anchor)
        if shift:
            found.append(shift)
            start, anchor = end - _WINDOWS[0] if shift.is_drift else shift.first_after, None
    return found


def level_now(levels: Sequence[float], shifts: Sequence[Shift]) -> float:
    start = shifts[-1].first_after if shifts else 0
    return median(levels[max(start, len(levels) - _WINDOWS[0] + 1) :])


def _sudden(levels: Sequence[float], start: int, end: int, band: float) -> Shift | None:
    first = max(start, end - LASTING - _RECENT)
    before = median(levels[first : end - LASTING])
    sign = math.copysign(1, levels[end - 1] - before)
    least, second, *_ = sorted(sign * (each - before) for each in levels[end - LASTING : end])
    if least <= band / 2 or second <= band:
        return None
    noise = _noise(levels, first, end - LASTING)
    if least <= _EVERY_POINT * noise or second <= _MOST_POINTS * noise:
        return None
    after, earlier = (
        median(levels[end - LASTING : end]),
        levels[max(start, end - _NOISE_POINTS) : end - LASTING],
    )
    if _beyond(earlier, before, after) > max(_COMMON * len(earlier), 1):
        return None
    return _step_or_drift(levels, first, end, before, after, noise)


def _slow(
    levels: Sequence[float], start: int, end: int, band: float, anchor: float | None
) -> Shift | None:
    """A step that is small beside the noise, or a drift, against where this stretch began."""
    for window in _WINDOWS:
        count = min(end - window - start, _ANCHOR_POINTS)
        if count < _WINDOWS[0]:
            break
        before = median(levels[start : start + count]) if anchor is None else anchor
        after = median(levels[end - window : end])
        # An estimate that only just passes the band would, on some night, by chance.
        if abs(after - before) <= band:
            continue
        noise = _noise(levels, start, start + count, end)
        error = _MEDIAN_TO_MEAN * noise * math.sqrt(1 / window + 1 / count)
        is_still = abs(median(levels[end - LASTING + 1 : end]) - before) > band / 2
        if abs(after - before) <= max(_A_WINDOW * error, band + error) or not is_still:
            continue
        share = (_beyond(levels[start : start + count], before, after) + 1) / (count + 2)
        if _chance(_beyond(levels[end - window : end], before, after), window, share) < _RARE:
            return _step_or_drift(levels, start, end, before, after, noise)
    return None


def _beyond(levels: Sequence[float], before: float, after: float) -> int:
    """A series that keeps jumping between two speeds may stay at one for a while."""
    return sum(abs(each - after) < abs(each - before) for each in levels)


def _chance(least: int, count: int, share: float) -> float:
    ways = (
        math.comb(count, n) * share**n * (1 - share) ** (count - n) for n in range(least, count + 1)
    )
    return sum(ways)


def _noise(levels: Sequence[float], first: int, last: int, end: int | None = None) -> float:
    """From neighbours' differences, which no step sways, or the scatter of a level that wanders."""
    end = end or last
    recent = levels[max(end - _NOISE_POINTS, 0) : end]
    moves = [abs(b - a) for a, b in itertools.pairwise(recent)]
    # Those into and out of spikes are left out. The rest give a steadier figure than a median.
    farthest = _USUAL_MOVE * median(moves)
    jitter = math.sqrt(fmean(each**2 for each in moves if each <= farthest) / 2)
    middle = median(levels[first:last])
    scatter = _MAD_TO_SD * median(abs(each - middle) for each in levels[first:last])
    return max(jitter, _WANDERING * scatter) * (1 + 3 / len(recent))


def _step(
    levels: Sequence[float], first: int, end: int, before: float, after: float, noise: float
) -> Shift:
    gains = [abs(each - before) - abs(each - after) for each in levels[first:end]]
    # Of the sums from each point to the end, the greatest is where the new level fits best.
    sums = [*itertools.accumulate(reversed(gains))][::-1]
    split = first + max(range(1, len(sums)), key=lambda n: sums[n])
    slack, settled = max(4 * noise, abs(after - before) / 2), split
    while settled < end - LASTING + 1 and abs(levels[settled] - after) > slack:
        settled += 1
    return Shift(
        last_before=split - 1, first_after=settled, found_at=end - 1, before=before, after=after
    )


def _step_or_drift(
    levels: Sequence[float], start: int, end: int, before: float, after: float, noise: float
) -> Shift:
    step = _step(levels, start, end, before, after, noise)
    split = step.last_before + 1
    sides = (
        levels[max(split - _RECENT // 2, start) : split],
        levels[split : min(split + _RECENT // 2, end)],
    )
    # Where a step is, most of the change is. A drift has only a part of it anywhere.
    if abs(median(sides[1]) - median(sides[0])) >= 0.7 * abs(after - before):
        return step
    last = start
    for number in range(start + _WINDOWS[0], split):
        if abs(median(levels[number - _WINDOWS[0] : number]) - before) < abs(after - before) / 4:
            last = number - _WINDOWS[0] // 2
    return Shift(
        last_before=last,
        first_after=max(split, end - _WINDOWS[0]),
        found_at=end - 1,
        before=before,
        after=after,
        is_drift=True,
    )
