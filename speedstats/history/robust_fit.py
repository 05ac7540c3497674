"""Fits two levels to a series of logarithms, by weighted least squares and without its spikes."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]
EVIDENCE = 8.4
"""A shift needs this log likelihood ratio. It sets the rate of false alarms."""
SPIKE_DENSITY = 0.05
"""One point in fifty is taken to be a spike, anywhere within a range of 40%."""
_UNSETTLED = 0.2
"""A new level may still be moving, or be noisier than the old one, by this share of the shift."""
_LEAST_NOISE = 1e-3
_MAD_TO_SD = 1.4826


class TwoLevels(NamedTuple):
    before: float
    after: float
    error: float
    """This is the standard error of their difference."""
    old: Values
    new: Values
    """`old` and `new` are the likelihood of each point at that level."""


def two_levels(values: Values, errors: Values, place: int) -> TwoLevels:
    """Fit a level on each side of `place`, and the noise, by expectation maximisation."""
    starts, is_new = [0, place], np.arange(len(values)) >= place
    before, after = median(values[:place]), median(values[place:])
    # Moves show the noise beside a second usual speed, and the scatter shows a wandering level.
    scatter = _MAD_TO_SD * median(np.abs(values - np.where(is_new, after, before)))
    variances = point_variances(max(jitter(values), scatter) ** 2, errors)
    freedom = len(values) - 2.0
    for _ in range(2):
        old, new = _likelihoods(values, before, after, variances * _widening(freedom))
        own = np.where(is_new, new, old)
        trust = own / (own + SPIKE_DENSITY) + 1e-12
        weights = trust / variances
        totals = np.add.reduceat(weights, starts)
        before, after = (np.add.reduceat(values * weights, starts) / totals).tolist()
        squares = weights @ (values - np.where(is_new, after, before)) ** 2
        freedom = max(float(trust.sum()) - 2, 2)
        variances = point_variances(float(variances.min() * squares) / freedom, errors)
    error = math.sqrt((1 / np.add.reduceat(trust / variances, starts)).sum())
    old, new = _likelihoods(values, before, after, variances * _widening(freedom))
    return TwoLevels(before, after, error, old, new)


def point_variances(usual: float, errors: Values) -> Values:
    """A point has the series' usual variance, and more if its interval is wider than usual."""
    squares = errors**2
    found: Values = max(usual, _LEAST_NOISE**2) + np.maximum(squares - median(squares), 0)
    return found


def jitter(values: Values) -> float:
    """Estimate the noise from the moves between points, which steps and ramps hardly affect."""
    moves = np.diff(values)
    return _MAD_TO_SD * median(np.abs(moves - median(moves))) / math.sqrt(2)


def median(values: Values) -> float:
    """NumPy's own takes ten times as long on a short series."""
    ordered = np.sort(values)
    return float(ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2


def _likelihoods(
    values: Values, before: float, after: float, variances: Values
) -> tuple[Values, Values]:
    unsettled = np.maximum(variances, (_UNSETTLED * (after - before)) ** 2)
    new = np.maximum(_normal(values - after, variances), _normal(values - after, unsettled))
    return _normal(values - before, variances), new


def _normal(distances: Values, variances: Values) -> Values:
    found: Values = np.exp(-(distances**2) / (2 * variances)) / np.sqrt(math.tau * variances)
    return found


def _widening(freedom: float) -> float:
    """Allow for a variance from few points: Student's quantile over the normal one, squared."""
    square = 2 * EVIDENCE
    # This is Wallace's approximation (1959).
    return freedom * math.expm1(square / (freedom - 0.5)) / square
