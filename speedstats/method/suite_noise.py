"""The noise of two stored runs, from how the whole suite's cases moved between them."""

import math
import statistics
from collections.abc import Sequence

from speedstats.method.intervals import t_quantile
from speedstats.results.records import Noise

FEWEST_CASES = 5
MANY_CASES = 20
_MAD_EFFICIENCY = 0.37
_MOST_FREEDOM = 10
"""Some cases are noisier than others, so tails are taken to be heavy however many there are."""
_HEAVIEST_TAIL = 1.5
_FEWEST_OTHERS = 3
_LARGEST = 200.0
_FEWEST_EACH_WAY, _LEAST_SHARE = 3, 0.25


def estimate(logs: Sequence[float], confidence: float) -> Noise | None:
    """From the logarithm of each case's relative speed."""
    if len(logs) < FEWEST_CASES:
        return None
    normal, shift = statistics.NormalDist(), statistics.median(logs)
    spread = statistics.median(abs(each - shift) for each in logs) / normal.inv_cdf(0.75)
    if len(logs) >= MANY_CASES:
        # Noise goes both ways and real changes seldom do, so the narrower tail is the noise's.
        cuts = statistics.quantiles(logs, n=20, method="inclusive")
        of_tail = min(cuts[-1] - shift, shift - cuts[0]) / normal.inv_cdf(0.95)
        spread = min(max(spread, of_tail), _HEAVIEST_TAIL * spread)
    freedom = min(_MAD_EFFICIENCY * len(logs), _MOST_FREEDOM)
    bound = t_quantile(freedom, (1 - confidence) / len(logs)) * spread
    return Noise(
        cases=len(logs), shift=shift, spread=min(spread, _LARGEST), bound=min(bound, _LARGEST)
    )


def bound_beside(others: Sequence[float], rate: float) -> float:
    """In a small suite, the most that noise explains, going by the cases that did not move so."""
    if len(others) < _FEWEST_OTHERS:
        return math.inf
    return t_quantile(len(others), rate) * math.sqrt(statistics.fmean(each**2 for each in others))


def is_two_way(slower: int, faster: int) -> bool:
    return min(slower, faster) >= max(_FEWEST_EACH_WAY, _LEAST_SHARE * (slower + faster))
