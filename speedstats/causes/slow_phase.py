"""Finding the phase or operator of a step that holds a slowdown."""

import statistics
from collections.abc import Mapping, Sequence

from speedstats.results.records import Part

Lap = Mapping[str, float]
"""A lap is one timed step: the seconds that each of its parts took."""
_MIN_SHARE_OF_INCREASE = 0.6
_MIN_SHARE_OF_LAPS = 0.75
_MIN_SHARE_OF_SLOWDOWN = 0.5


def parts(baseline: Sequence[Lap], candidate: Sequence[Lap]) -> list[Part]:
    """Return each part's median time on both sides. Spikes of the machine do not move a median."""

    def median_ms(laps: Sequence[Lap], name: str) -> float:
        return 1000 * statistics.median(lap.get(name, 0) for lap in laps)

    names = dict.fromkeys(name for lap in (*baseline, *candidate) for name in lap)
    return [
        Part(name=n, baseline_ms=median_ms(baseline, n), candidate_ms=median_ms(candidate, n))
        for n in names
    ]


def culprit(baseline: Sequence[Lap], candidate: Sequence[Lap], lost_ms: float) -> str | None:
    """Return the part that holds most of the slowdown in most laps, if there is one.

    `lost_ms` is the slowdown that the trials found. Laps that do not show it cannot locate it.
    """
    changes = {each.name: change_ms(each) for each in parts(baseline, candidate)}
    name = max(changes, key=lambda each: changes[each])
    slower = [b.get(name, 0) > a.get(name, 0) for a, b in zip(baseline, candidate, strict=True)]
    increase_ms = sum(change for change in changes.values() if change > 0)
    needed_ms = max(_MIN_SHARE_OF_INCREASE * increase_ms, _MIN_SHARE_OF_SLOWDOWN * lost_ms)
    is_consistent = statistics.fmean(slower) >= _MIN_SHARE_OF_LAPS
    return name if changes[name] >= needed_ms and is_consistent else None


def change_ms(part: Part) -> float:
    return part.candidate_ms - part.baseline_ms
