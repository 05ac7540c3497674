"""Intervals for a mean of trials that stay valid however often they are looked at.

The samples are logarithms: of the ratio between the sides, or of one side's time.
"""

import functools
import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace

from speedstats.results.records import Interval

FEW_TRIALS_SD = 0.25
"""Assumed until there are trials enough to trust their own spread. Two processes of one program
were seen to differ by up to 45% for life, and a few trials can all draw the same lot."""
FEWEST_TRIALS = 3
"""No case stops sooner, however large the difference."""
MOST_TRIALS = 2000


@dataclass(frozen=True, kw_only=True)
class Design:
    cases: int = 1
    """How many cases share the error rate."""
    confidence: float = 0.99
    fixed_trials: int | None = None
    """With a count fixed in advance there is only one look."""
    is_ratio: bool = True
    """Otherwise it is for one side's time."""

    @property
    def first_look(self) -> int:
        """The number of trials from which their own spread is trusted.

        Where each process draws one of two speeds, all n trials lean the same way with a chance
        of 4^-n for a ratio, and 2^-n for a time.
        """
        doublings = math.log2(self.cases)
        return 5 + math.floor(doublings / 2) if self.is_ratio else 9 + math.floor(doublings)

    def error_rate(self, trials: int) -> float:
        """The two-sided error allowed at the look after that many trials.

        Successive looks share most of their data, so these add up to more than they spend.
        Simulation shows that all looks together stay within the confidence.
        """
        share = (1 - self.confidence) / self.cases
        if trials == self.fixed_trials:
            return share
        first = self.first_look
        return share / (first + 1) * min(first / trials, 1)


def half_width(sd: float, trials: int, design: Design) -> float:
    """Of the interval for the mean logarithm, given the trials' standard deviation."""
    rate = design.error_rate(trials)
    if trials >= design.first_look:
        return t_quantile(trials - 1, rate) * sd / math.sqrt(trials)
    normal = -statistics.NormalDist().inv_cdf(rate / 2)
    return normal * max(FEW_TRIALS_SD, 2 * sd) / math.sqrt(trials)


def mean_and_sd(values: Sequence[float]) -> tuple[float, float]:
    mean = math.fsum(values) / len(values)
    squares = math.fsum((value - mean) ** 2 for value in values)
    return mean, math.sqrt(squares / max(len(values) - 1, 1))


def interval(logs: Sequence[float], design: Design, holding: Sequence[float] = ()) -> Interval:
    """Widened where need be to hold the values in `holding`, which are not logarithms."""
    found = interval_from(*mean_and_sd(logs), len(logs), design)
    if found.low is None or found.high is None:
        return found
    return replace(found, low=min([found.low, *holding]), high=max([found.high, *holding]))


def rough_interval(estimate: float, design: Design) -> Interval:
    """What a single trial rules out, by the assumed spread alone."""
    width = math.exp(half_width(0, 1, design))
    return Interval(estimate=estimate, low=estimate / width, high=estimate * width)


def interval_from(mean: float, sd: float, trials: int, design: Design) -> Interval:
    if trials < 2:
        return Interval(estimate=math.exp(mean))
    width = min(half_width(sd, trials, design), 20)
    low, high = math.exp(mean - width), math.exp(mean + width)
    return Interval(estimate=math.exp(mean), low=low, high=high)


def unpaired_width(first: Sequence[float], second: Sequence[float], rate: float) -> float:
    """Half the width of Welch's interval for the difference of two means."""
    parts = [(mean_and_sd(each)[1] ** 2 / len(each), len(each) - 1) for each in (first, second)]
    if (variance := sum(part for part, _ in parts)) < 1e-100:
        return 0
    freedom = variance**2 / sum(part**2 / count for part, count in parts)
    return min(t_quantile(round(freedom, 2), rate) * math.sqrt(variance), 20)


@functools.lru_cache(maxsize=4096)
def t_quantile(freedom: float, rate: float) -> float:
    """Student's, for that two-sided error rate."""
    from scipy.special import stdtrit  # A third of a second, which most commands need not pay.

    return float(-stdtrit(freedom, rate / 2))
