"""Change point detection: finds steps and slow drift in a series of logarithms, and ignores spikes.

The detection is online: it uses only the points up to the one at which a shift is found. Later
points therefore never undo a shift, and checking after every point adds no false alarms.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, median

LASTING = 4
"""A step must last this many points, because three spikes in a row are too common."""
_RECENT, _NOISE_POINTS, _ANCHOR_POINTS = 20, 60, 30
_WINDOWS = (10, 25)
_EVERY_POINT, _MOST_POINTS, _A_WINDOW = 1.5, 2.7, 5.0
"""These are the thresholds of the three tests, in standard errors."""
_COMMON, _RARE = 0.15, 1e-6
_USUAL_MOVE = 4.5
"""This many median moves are about three standard deviations."""
_WANDERING = 0.75
"""The scatter is a less precise estimate than the jitter, so it is discounted by this factor."""
_MAD_TO_SD = 1.4826
_MEDIAN_TO_MEAN = 1.2533


@dataclass(frozen=True, kw_only=True)
class Shift:
    last_before: int
    first_after: int
    """Any point between `last_before` and this one is a spike, and could belong to either side."""
    found_at: int
    before: float
    after: float
    is_drift: bool = False


def find_shifts(levels: Sequence[float], band: float) -> list[Shift]:
    """Find shifts larger than `band`, which is the logarithm of one plus the tolerance."""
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
    """Find a drift, or a step that is small beside the noise, since the start of this stretch."""
    for window in _WINDOWS:
        count = min(end - window - start, _ANCHOR_POINTS)
        if count < _WINDOWS[0]:
            break
        before = median(levels[start : start + count]) if anchor is None else anchor
        after = median(levels[end - window : end])
        # With a check after every point, an estimate near the band would cross it by chance.
        if abs(after - before) <= band:
            continue
        noise = _noise(levels, start, start + count, end)
        error = _MEDIAN_TO_MEAN * noise * math.sqrt(1 / window + 1 / count)
        is_still = abs(median(levels[end - LASTING + 1 : end]) - before) > band / 2
        if abs(after - before) <= max(_A_WINDOW * error, band + error) or not is_still:
            continue
        from scipy.special import bdtrc  # The import is slow, and few series get this far.

        share = (_beyond(levels[start : start + count], before, after) + 1) / (count + 2)
        # This is the binomial tail: the chance of at least that many points near `after`.
        if bdtrc(_beyond(levels[end - window : end], before, after) - 1, window, share) < _RARE:
            return _step_or_drift(levels, start, end, before, after, noise)
    return None


def _beyond(levels: Sequence[float], before: float, after: float) -> int:
    """Count the points that are nearer to `after`. This detects a series with two usual speeds."""
    return sum(abs(each - after) < abs(each - before) for each in levels)


def _noise(levels: Sequence[float], first: int, last: int, end: int | None = None) -> float:
    """Estimate the noise from successive differences, or from the scatter if that is larger."""
    end = end or last
    recent = levels[max(end - _NOISE_POINTS, 0) : end]
    moves = [abs(b - a) for a, b in itertools.pairwise(recent)]
    # Moves into and out of spikes are left out. The mean of the rest is steadier than a median.
    farthest = _USUAL_MOVE * median(moves)
    jitter = math.sqrt(fmean(each**2 for each in moves if each <= farthest) / 2)
    middle = median(levels[first:last])
    scatter = _MAD_TO_SD * median(abs(each - middle) for each in levels[first:last])
    return max(jitter, _WANDERING * scatter) * (1 + 3 / len(recent))


def _step(
    levels: Sequence[float], first: int, end: int, before: float, after: float, noise: float
) -> Shift:
    gains = [abs(each - before) - abs(each - after) for each in levels[first:end]]
    # The new level fits best from the point where the sum of the remaining gains is greatest.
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
    # A step has most of its change at one point. A drift spreads it over many.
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
