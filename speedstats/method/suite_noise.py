"""Estimating the noise between two stored runs from how all the cases of the suite changed."""

import bisect
import math
import statistics
from collections.abc import Sequence

from speedstats.method.intervals import t_quantile
from speedstats.results.records import Noise

_MIN_CASES = 5
MANY_CASES = 20
_MAD_EFFICIENCY = 0.37
_MAX_DEGREES_OF_FREEDOM = 10
"""Some cases are noisier than others, so heavy tails are assumed even in a large suite."""
_MAX_TAIL_FACTOR = 1.5
_MIN_OTHERS = 3
_MAX_LOG = 200.0
_MIN_EACH_WAY, _MIN_SHARE = 3, 0.25


def estimate(logs: Sequence[float], confidence: float) -> Noise | None:
    """Estimate noise from the log relative speeds, by their median absolute deviation (MAD)."""
    if len(logs) < _MIN_CASES:
        return None
    normal, shift = statistics.NormalDist(), statistics.median(logs)
    spread = statistics.median(abs(each - shift) for each in logs) / normal.inv_cdf(0.75)
    if len(logs) >= MANY_CASES:
        # Noise goes both ways and real changes seldom do, so the narrower tail is pure noise.
        cuts = statistics.quantiles(logs, n=20, method="inclusive")
        tail_spread = min(cuts[-1] - shift, shift - cuts[0]) / normal.inv_cdf(0.95)
        spread = min(max(spread, tail_spread), _MAX_TAIL_FACTOR * spread)
    freedom = min(_MAD_EFFICIENCY * len(logs), _MAX_DEGREES_OF_FREEDOM)
    quantile = _even_t_quantile if freedom == _MAX_DEGREES_OF_FREEDOM else t_quantile
    bound = quantile(freedom, (1 - confidence) / len(logs)) * spread
    spread, bound = min(spread, _MAX_LOG), min(bound, _MAX_LOG)
    return Noise(cases=len(logs), shift=shift, spread=spread, bound=bound)


def _even_t_quantile(freedom: float, rate: float) -> float:
    """Return Student's two-sided quantile without SciPy, whose import is a fifth of a large diff.

    For an even freedom the distribution is a finite sum (Abramowitz and Stegun, 26.7.4).
    """

    def coverage(angle: float) -> float:
        terms = (
            math.comb(2 * k, k) * (math.cos(angle) / 2) ** (2 * k) for k in range(int(freedom) // 2)
        )
        return math.sin(angle) * math.fsum(terms)

    step = math.pi / 2**51
    steps = bisect.bisect(range(2**50), 1 - rate, key=lambda n: coverage(n * step))
    return math.sqrt(freedom) * math.tan(steps * step)


def small_suite_bound(others: Sequence[float], error_rate: float) -> float:
    """Return the largest change that noise explains, from the log speeds of the other cases."""
    if len(others) < _MIN_OTHERS:
        return math.inf
    spread = math.sqrt(statistics.fmean(each**2 for each in others))
    return t_quantile(len(others), error_rate) * spread


def is_two_way(slower: int, faster: int) -> bool:
    return min(slower, faster) >= max(_MIN_EACH_WAY, _MIN_SHARE * (slower + faster))


def has_shifted(noise: Noise, tolerance: float, margin: float = 1) -> bool:
    """Tell whether the median change exceeds `margin` times both the tolerance and the spread."""
    return abs(noise.shift) > margin * max(math.log1p(tolerance), noise.spread)
