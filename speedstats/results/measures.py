"""What kind of quantity a case measures, which decides the words for a change in it."""

import re
from typing import Literal

from speedstats.core.units import scale_of
from speedstats.results.records import Case

Measure = Literal["speed", "memory", "size", "lower", "higher"]
"""`lower` and `higher` are any other quantity, by the direction that is better."""
_MEMORY = re.compile(r"memory|(?<![a-z])(?:mem|rss|v?ram|peak)(?![a-z])|alloc", re.IGNORECASE)
_SPEED = re.compile(r"time|latency|duration|speed|throughput", re.IGNORECASE)


def measure_of(case: Case) -> Measure:
    kind, better = scale_of(case.candidate.unit)[0], case.metric.better
    if kind.rpartition("/")[2] == "time":
        return "speed"
    # Without a unit, the name of the metric or of the case has to tell.
    for name in (case.metric.name, case.id):
        if kind in ("size", "") and better == "lower" and _MEMORY.search(name):
            return "memory"
        if kind in ("", "x", "×") and _SPEED.search(name):
            return "speed"
    return "size" if (kind, better) == ("size", "lower") else better
