"""Which part of a step a slowdown lies in."""

import statistics
from collections.abc import Mapping, Sequence

from speedstats.results.records import Part

Lap = Mapping[str, float]
"""The seconds of each part in one step."""
_MOST_OF = 0.6
_MOST_LAPS = 0.75
_SEEN_SHARE = 0.5


def parts(baseline: Sequence[Lap], candidate: Sequence[Lap]) -> list[Part]:
    """By medians, which the machine's spikes do not move."""

    def median_ms(laps: Sequence[Lap], name: str) -> float:
        return 1000 * statistics.median(lap.get(name, 0) for lap in laps)

    names = dict.fromkeys(name for lap in (*baseline, *candidate) for name in lap)
    return [
        Part(name=n, baseline_ms=median_ms(baseline, n), candidate_ms=median_ms(candidate, n))
        for n in names
    ]


def culprit(baseline: Sequence[Lap], candidate: Sequence[Lap], lost_ms: float) -> str | None:
    """The part that holds most of the change, lap after lap. `lost_ms` is what the trials found:
    laps that do not show that slowdown cannot say where it is."""
    changes = {each.name: change_ms(each) for each in parts(baseline, candidate)}
    name = max(changes, key=lambda each: changes[each])
    slower = [b.get(name, 0) > a.get(name, 0) for a, b in zip(baseline, candidate, strict=True)]
    gained_ms = sum(change for change in changes.values() if change > 0)
    is_most = changes[name] >= max(_MOST_OF * gained_ms, _SEEN_SHARE * lost_ms)
    return name if is_most and statistics.fmean(slower) >= _MOST_LAPS else None


def change_ms(part: Part) -> float:
    return part.candidate_ms - part.baseline_ms
