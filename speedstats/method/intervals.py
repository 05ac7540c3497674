"""Confidence bounds for a mean of trials, which hold however often they are looked at.

The values are logarithms: of the ratio between the sides, or of one side's time.
"""

import functools
import itertools
import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace

from speedstats.method.conditions import Conditions
from speedstats.method.constants import METHOD
from speedstats.results.records import Interval

MOST_TRIALS = 2000
_WIDEST_LOG = 20
"""This only keeps the exponential of a bound finite."""
_NORMAL = statistics.NormalDist()


@dataclass(frozen=True, kw_only=True)
class Design:
    """A group-sequential design, with a look after every trial."""

    cases: int = 1
    """The error rate is divided among this many cases (the Bonferroni correction)."""
    confidence: float = 0.99
    fixed_trials: int | None = None
    """With a count fixed in advance there is only one look."""
    is_ratio: bool = True
    """Otherwise the design is for one side's time."""

    @property
    def uncorrected(self) -> "Design":
        """This is the same design without the Bonferroni correction, which a pass does not need."""
        return replace(self, cases=1)

    @property
    def first_look(self) -> int:
        """The number of trials from which their own spread is trusted.

        Where each process draws one of two speeds, all n trials lean the same way with a chance
        of 4^-n for a ratio, and 2^-n for a time. That chance may use half of the error rate.
        """
        odds = 2 * self.cases / (1 - self.confidence)
        return max(math.ceil(math.log(odds, 4 if self.is_ratio else 2)), 2)

    def error_rate(self, trials: int) -> float:
        """Return the error allowed to each bound at the look after that many trials.

        This is alpha spending (Lan and DeMets, 1983). The rates of all looks from the first on
        add up to half of the case's share. A promise rests on one bound, so the other half is
        left for what Student's test assumes away, such as trials that agree by luck.
        """
        share = (1 - self.confidence) / (2 * self.cases)
        if trials == self.fixed_trials:
            return share
        first = self.first_look
        look = max(trials, first)
        return share * (first - 1) / (look * (look - 1))


def design_of(conditions: Conditions, *, is_ratio: bool | None = None) -> Design:
    """Return a whole report's design: by default for ratios, or for times if there is one side."""
    return Design(
        cases=conditions.plan.size,
        confidence=conditions.settings.confidence,
        fixed_trials=conditions.settings.trials,
        is_ratio=conditions.kind != "run" if is_ratio is None else is_ratio,
    )


def half_width(sd: float, trials: int, design: Design) -> float:
    """Return the distance from the mean logarithm to each bound.

    It is Student's from the first look on. Before that, the trials may agree by luck, so only a
    difference far beyond any process's luck can show.
    """
    rate = design.error_rate(trials)
    if trials >= design.first_look:
        return t_quantile(trials - 1, 2 * rate) * sd / math.sqrt(trials)
    return -_NORMAL.inv_cdf(rate) * max(METHOD.prior_sd, 2 * sd) / math.sqrt(trials)


def interval(mean: float, sd: float, trials: int, design: Design) -> Interval:
    """Return the interval for the exponential of the mean. A single trial has no bounds."""
    if trials < 2:
        return Interval(estimate=math.exp(mean))
    width = min(half_width(sd, trials, design), _WIDEST_LOG)
    low, high = math.exp(mean - width), math.exp(mean + width)
    return Interval(estimate=math.exp(mean), low=low, high=high)


def rough_interval(estimate: float, design: Design) -> Interval:
    """Return what a single trial rules out, by the assumed spread alone."""
    width = math.exp(half_width(0, 1, design))
    return Interval(estimate=estimate, low=estimate / width, high=estimate * width)


def unpaired_width(first: Sequence[float], second: Sequence[float], rate: float) -> float:
    """Return half the width of Welch's interval for the difference of two means."""
    parts = [(mean_and_sd(each)[1] ** 2 / len(each), len(each) - 1) for each in (first, second)]
    if (variance := sum(part for part, _ in parts)) < 1e-100:
        return 0
    freedom = variance**2 / sum(part**2 / count for part, count in parts)
    return min(t_quantile(round(freedom, 2), rate) * math.sqrt(variance), _WIDEST_LOG)


def mean_and_sd(values: Sequence[float]) -> tuple[float, float]:
    mean = math.fsum(values) / len(values)
    squares = math.fsum((value - mean) ** 2 for value in values)
    return mean, math.sqrt(squares / max(len(values) - 1, 1))


def noise_sd(series: Sequence[float]) -> float:
    """Estimate a series' noise from its successive differences (von Neumann, 1941).

    Their median is used, so that neither a stall nor a change of level counts as noise.
    """
    steps = [abs(after - before) for before, after in itertools.pairwise(series)]
    return statistics.median(steps or [0]) / (math.sqrt(2) * _NORMAL.inv_cdf(0.75))


@functools.lru_cache(maxsize=4096)
def t_quantile(freedom: float, rate: float) -> float:
    """Return Student's quantile for that two-sided error rate."""
    from scipy.special import stdtrit  # A third of a second, which most commands need not pay.

    return float(-stdtrit(freedom, rate / 2))
