"""The sentences that set the kernels' time beside the wall time."""

from collections.abc import Iterator

from speedstats.method.statuses import sides
from speedstats.reports import breakdown, quantities
from speedstats.results.records import Case

_MOST, _LITTLE = 0.7, 0.3


def shares(case: Case) -> Iterator[str]:
    parts = [
        f"{quantities.rough_time_text(side.device_ms / 1000)} ({side.device_ms / side.value:.0%})"
        for side in sides(case).values()
        if side.device_ms and side.value and "metric" not in case.params
    ]
    if len(parts) == len(sides(case)):
        yield f"Of a step's time, its kernels take {' → '.join(parts)}."


def cause(case: Case) -> Iterator[str]:
    """Say whether the host or the kernels slowed, where that is clear."""
    old, new = case.baseline, case.candidate
    if not (old and old.device_ms and new.device_ms and old.value and new.value):
        return
    lost_ms, by_kernels_ms = new.value - old.value, new.device_ms - old.device_ms
    if lost_ms <= 0 or "metric" in case.params:
        return
    if by_kernels_ms > _MOST * lost_ms:
        yield f"The kernels slowed ({breakdown.added_text(by_kernels_ms)})."
    elif by_kernels_ms < _LITTLE * lost_ms:
        yield "The kernels take about as long as before, so the device waits longer for the host."
