"""One figure for a suite: the geometric mean of its cases' relative speeds. It decides nothing."""

import statistics
from collections.abc import Sequence

from speedstats.core.units import scale_of
from speedstats.results.records import Case, Interval


def speeds_of(cases: Sequence[Case]) -> list[Interval]:
    """List the relative speeds of the times and rates that both sides have."""
    return [
        case.relative_speed
        for case in cases
        if case.relative_speed
        and case.metric.direction == "known"
        and scale_of(case.candidate.unit)[0].rpartition("/")[2] == "time"
    ]


def geometric_mean(cases: Sequence[Case]) -> Interval | None:
    """The interval's ends are the geometric means of the cases' ends.

    Cases that share a process share its luck, so their errors need not cancel. This interval holds
    however they are correlated.
    """
    speeds = speeds_of(cases)
    if len(speeds) < 2:
        return None
    estimate = statistics.geometric_mean(each.estimate for each in speeds)
    ends = [(each.low, each.high) for each in speeds if each.low and each.high]
    if len(ends) < len(speeds):
        return Interval(estimate=estimate)
    low, high = map(statistics.geometric_mean, zip(*ends, strict=True))
    return Interval(estimate=estimate, low=low, high=high)
