"""The peak memory that a gate goes by, and how sure it is."""

import math

from speedstats.results.records import Case, Interval, Memory

REPEATS = 3
"""A gate that one peak leaves open gets up to this many, each from a fresh process."""
_LONE_MARGIN, _REPEATED_MARGIN = 1.15, 1.02


def peaks(case: Case, memory: Memory | None) -> tuple[int, ...]:
    """Return the device's peaks for a case on an accelerator, and otherwise the host's."""
    if memory is None:
        return ()
    return memory.host_bytes if case.params.get("device", "cpu") == "cpu" else memory.device_bytes


def candidate_bytes(case: Case) -> Interval | None:
    """Return the range of the peaks, with a margin that narrows once they have been repeated."""
    found = peaks(case, case.candidate.memory)
    if not found or case.candidate.status not in ("ok", "missing"):
        return None
    margin = _REPEATED_MARGIN if len(found) >= REPEATS else _LONE_MARGIN
    mean = math.fsum(found) / len(found)
    return Interval(estimate=mean, low=min(found) / margin, high=max(found) * margin)
