"""Change point detection: finds steps and drift in a series of logarithms, and ignores spikes.

It is a sequential generalised likelihood ratio test (Lorden, 1971). After each point it asks
whether the latest points have another level than those since the previous change. A point is
normal around its level, with a variance that grows with its own interval, or else it is a spike.

Only the points up to the one at which a shift is found are used. Later points therefore never
undo a shift, and checking after every point adds no false alarms.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from speedstats.history import ramps, robust_fit
from speedstats.history.robust_fit import EVIDENCE, SPIKE_DENSITY, Values

LASTING = 4
"""A level must last this many points, because three spikes in a row are too common."""
_PLAUSIBLE = 1.5
"""An explanation is plausible if its log likelihood is within this of the best one's."""
_MARGIN = 1.5
"""A shift must exceed the tolerance by this many standard errors."""
_WINDOWS = np.array([4, 6, 10, 16, 26, 42])
"""The search for a new level starts from the latest points, in these numbers."""


@dataclass(frozen=True, kw_only=True)
class Shift:
    last_before: int
    first_after: int
    """Any point between `last_before` and this one could belong to either side."""
    found_at: int
    before: float
    after: float
    first_seen: "Shift | None" = None
    """A drift is first seen as this step. Later points may show that it was one after all."""

    @property
    def is_drift(self) -> bool:
        return self.first_seen is not None

    @property
    def next_start(self) -> int:
        """The first point that is known to have the new level."""
        return self.found_at + 1 - LASTING if self.is_drift else self.first_after


class _Split(NamedTuple):
    evidence: float
    first: int
    last: int
    """The new level may start anywhere from `first` to this."""
    before: float
    after: float


def find_shifts(
    levels: Sequence[float], band: float, errors: Sequence[float] | None = None
) -> list[Shift]:
    """Find shifts larger than `band`, which is the logarithm of one plus the tolerance.

    `errors` has each point's standard error, or 0 where that is unknown.
    """
    values, own = np.array(levels, float), np.array(errors or [0] * len(levels), float)
    found: list[Shift] = []
    start = 0
    while shift := _next_shift(values, own, start, found[-1].found_at if found else 0, band):
        follows_drift = bool(found) and found[-1].is_drift
        found.append(
            as_drift([shift], values, own, start, shift.found_at + 1, follows_drift) or shift
        )
        start = found[-1].next_start
    return found


def as_drift(
    shifts: Sequence[Shift], values: Values, errors: Values, start: int, end: int, is_expected: bool
) -> Shift | None:
    """Return one drift for the shifts, if a ramp fits the points from `start` to `end` better."""
    rivals = [(s.last_before - start, s.first_after - start) for s in shifts if len(shifts) > 1]
    ramp = ramps.best_ramp(values[start:end], errors[start:end], rivals, is_expected=is_expected)
    if not ramp or any((ramp.after > ramp.before) != (s.after > s.before) for s in shifts):
        return None
    first, last = start + ramp.first, start + ramp.last
    return replace(
        shifts[-1],
        last_before=first,
        first_after=last,
        before=ramp.before,
        after=ramp.after,
        first_seen=shifts[-1].first_seen or shifts[-1],
    )


def _next_shift(
    values: Values, errors: Values, start: int, known: int, band: float
) -> Shift | None:
    """Find the first shift in the points from `start` on, which shows only after `known`."""
    for count, windows in _worth_testing(values[start:], band):
        own = slice(start, start + count)
        if own.stop - 1 <= known:
            continue
        # After a shift, the old level has been shown to last already.
        least = LASTING // 2 if start else LASTING
        splits = filter(None, (_split(values[own], errors[own], w, band, least) for w in windows))
        if (best := max(splits, default=None)) and best.evidence > EVIDENCE:
            return Shift(
                last_before=start + best.first - 1,
                first_after=start + best.last,
                found_at=own.stop - 1,
                before=best.before,
                after=best.after,
            )
    return None


def _worth_testing(values: Values, band: float) -> list[tuple[int, list[int]]]:
    """List the lengths and the windows at which a mean has moved. This only saves time."""
    if len(values) < 2 * LASTING:
        return []
    # Each median covers a point and the two before it, so a window has one median fewer.
    three = sliding_window_view(np.pad(values, (2, 0), mode="edge"), 3)
    sums = np.concatenate([[0], np.cumsum(np.sort(three)[:, 1])])
    ends = np.arange(2 * LASTING, len(values) + 1)[:, None]
    splits = np.maximum(ends - _WINDOWS + 1, 1)
    levels, noises = _so_far(values)
    moves = np.abs((sums[ends] - sums[splits]) / (_WINDOWS - 1) - levels[splits - 1])
    least = np.maximum(0.8 * band, 3 * noises[ends] / np.sqrt(_WINDOWS))
    has_moved = (moves > least) & (ends - _WINDOWS >= LASTING)
    rows = np.flatnonzero(has_moved.any(axis=1))
    return [(int(ends[row, 0]), _WINDOWS[has_moved[row]].tolist()) for row in rows]


def _so_far(values: Values) -> tuple[Values, Values]:
    """Return a rough level and noise for each length, from most of the points up to there."""
    levels, noises = np.zeros((2, len(values) + 1))
    known = LASTING
    while known <= len(values):
        levels[known:] = robust_fit.median(values[:known])
        noises[known:] = robust_fit.jitter(values[:known]) if known > 4 * LASTING else 0
        known += known // 2
    return levels, noises


def _split(values: Values, errors: Values, window: int, band: float, least: int) -> _Split | None:
    """Fit two levels, starting from a second level of `window` points, and weigh the evidence.

    The first level needs `least` points of its own.
    """
    count, place = len(values), len(values) - window
    for _ in range(2):
        fit = robust_fit.two_levels(values, errors, place)
        if abs(fit.after - fit.before) <= band + _MARGIN * fit.error:
            return None
        ratios, support = _log_ratios(fit, place)
        evidences = np.cumsum(ratios[::-1])[::-1]
        fitted, place = place, least + int(np.argmax(evidences[least : 1 - LASTING]))
        if place == fitted:
            break
    too_few = np.sort(ratios[place:])[1 - LASTING :].sum()
    has_moved = (values[place:] > fit.before) == (fit.after > fit.before)
    if (
        support < least
        or np.count_nonzero(has_moved) < LASTING
        or evidences[place] < too_few - _PLAUSIBLE
    ):
        return None
    plausible = np.flatnonzero(evidences[1:] > evidences[place] - _PLAUSIBLE) + 1
    # The old level is itself an estimate, which weakens the evidence against it.
    evidence = float(evidences[place]) * place / count
    # This is alpha spending: the nth shortest window gets 1/n² of the shortest one's error rate.
    evidence -= 2 * math.log(count - place - LASTING + 1)
    return _Split(evidence, int(plausible[0]), int(plausible[-1]), fit.before, fit.after)


def _log_ratios(fit: robust_fit.TwoLevels, place: int) -> tuple[Values, int]:
    """Return each point's evidence for the new level, and how many earlier ones have the old."""
    old, new = fit.old, fit.new
    # A series that has had the new level more than once before may have two usual speeds.
    visits = np.count_nonzero(((old < SPIKE_DENSITY) & (new > SPIKE_DENSITY))[:place])
    share = max(int(visits) - 1, 0) / place
    usual = (1 - share) * old + share * new
    support = np.count_nonzero((old > new + SPIKE_DENSITY)[:place])
    return np.log((new + SPIKE_DENSITY) / (usual + SPIKE_DENSITY)), int(support)
