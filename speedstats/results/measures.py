"""What kind of quantity a case measures, which decides the words for a change in it."""

import re
from typing import Literal

from speedstats.core.units import scale_of
from speedstats.results.records import Case

Measure = Literal["speed", "memory", "size", "lower", "higher"]
"""`lower` and `higher` are any other quantity, by the direction that is better."""
_MEMORY = re.compile(r"mem|(?<![a-z])(?:rss|v?ram|peak|alloc)", re.IGNORECASE)
_SPEED = re.compile(r"time|latency|duration|speed|throughput", re.IGNORECASE)


def measure_of(case: Case) -> Measure:
    kind, name = scale_of(case.candidate.unit)[0], case.metric.name
    if kind.rpartition("/")[2] == "time":
        return "speed"
    if case.metric.better == "lower" and kind in ("size", "") and _MEMORY.search(name):
        return "memory"
    if case.metric.better == "lower" and kind == "size":
        return "size"
    return "speed" if kind in ("", "x", "×") and _SPEED.search(name) else case.metric.better
