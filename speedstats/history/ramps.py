"""Tells a ramp from one or more steps, by which fits a stretch of a series better."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from speedstats.history.robust_fit import EVIDENCE, Values, jitter, point_variances

_ODDS = 2.5
"""Steps are far more common than ramps, so a first ramp needs this log likelihood ratio."""
_SHORTEST = 5
_NEIGHBOURS = 3
_TRIED_PLACES = 16


class Ramp(NamedTuple):
    first: int
    last: int
    before: float
    after: float


def best_ramp(
    values: Values, errors: Values, rivals: Sequence[tuple[int, int]] = (), *, is_expected: bool
) -> Ramp | None:
    """Return the best ramp between two levels, unless a step or the `rivals` fit about as well.

    Each rival is a change from one place to another. Together they are one other explanation.
    """
    if len(values) <= 2 * _NEIGHBOURS:
        return None
    weights = _weights(values, errors)
    centred = values - values @ weights / weights.sum()
    explained, ramp = _search(values, centred, weights)
    left = np.cumsum(weights)[:-1]
    right = np.maximum(weights.sum() - left, 1e-9)
    otherwise = np.max(np.cumsum(weights * centred)[:-1] ** 2 * (1 / left + 1 / right))
    if rivals:
        firsts, lasts = np.array(rivals, float).T
        shapes = _shapes(firsts, lasts, weights)[0].T * np.sqrt(weights)[:, None]
        fitted = shapes @ np.linalg.lstsq(shapes, centred * np.sqrt(weights), rcond=None)[0]
        otherwise = max(otherwise, fitted @ fitted)
    return ramp if (explained - otherwise) / 2 > (-_ODDS if is_expected else _ODDS) else None


def _weights(values: Values, errors: Values) -> Values:
    """Weigh each point by its precision. A point far from its neighbours is a spike."""
    medians = np.median(sliding_window_view(values, 2 * _NEIGHBOURS + 1), axis=1)
    smooth = np.pad(medians, _NEIGHBOURS, mode="edge")
    variances = point_variances(jitter(values) ** 2, errors)
    # On a steep ramp, a neighbour's level is further away than the noise.
    rise = _NEIGHBOURS * abs(smooth[-1] - smooth[0]) / len(values)
    slack = np.sqrt(2 * EVIDENCE * variances) + rise
    found: Values = (np.abs(values - smooth) <= slack) / variances + 1e-9
    return found


def _search(values: Values, centred: Values, weights: Values) -> tuple[float, Ramp]:
    """Return the best ramp and the sum of squares that it explains. Each round looks closer."""
    end = len(values) - 1
    around, reach = (end / 2, end / 2), end / 2
    while True:
        offsets = np.linspace(-reach, reach, _TRIED_PLACES + 1)
        places = (np.unique(np.clip(each + offsets, 0, end).round()) for each in around)
        firsts, lasts = (each.ravel() for each in np.meshgrid(*places))
        firsts, lasts = (each[lasts - firsts >= _SHORTEST] for each in (firsts, lasts))
        shapes, means = _shapes(firsts, lasts, weights)
        spreads = shapes**2 @ weights
        sizes = shapes @ (weights * centred) / spreads
        best = int(np.argmax(sizes**2 * spreads))
        if 2 * reach <= _TRIED_PLACES:
            break
        around, reach = (firsts[best], lasts[best]), reach / 4
    before = float(values[0] - centred[0] - sizes[best] * means[best])
    ramp = Ramp(int(firsts[best]), int(lasts[best]), before, before + float(sizes[best]))
    return float(sizes[best] ** 2 * spreads[best]), ramp


def _shapes(firsts: Values, lasts: Values, weights: Values) -> tuple[Values, Values]:
    """Return a row for each rise from 0 to 1, less its weighted mean, and those means."""
    rises = np.clip((np.arange(len(weights)) - firsts[:, None]) / (lasts - firsts)[:, None], 0, 1)
    means = rises @ weights / weights.sum()
    return rises - means[:, None], means
