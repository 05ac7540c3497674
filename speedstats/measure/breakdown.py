"""Timing a slower case's phases and operators, with the workers of a trial that has just ended."""

import math
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from speedstats.causes import slow_phase
from speedstats.causes.slow_phase import Lap
from speedstats.measure.worker_pool import WorkerPool
from speedstats.results.records import Breakdown, Part
from speedstats.worker.protocol import Profile, Request, TimePhases

_MOST_LAPS = 60
_LAPS_S_AT_ONE_PERCENT, _MOST_LAPS_S = 30.0, 4.0
"""A small slowdown needs more steps to stand out."""
_PROFILES, _FEWEST_PROFILES, _TRACED_STEPS = 5, 3, 3
"""With fewer profiles than the fewest, an operator can be slower by chance."""
_LISTED_OPERATORS = 5
_MIN_SHARE_OF_SLOWDOWN = 0.05


def phases(pool: WorkerPool, step_ms: Mapping[str, float]) -> Breakdown:
    """`step_ms` has each side's time for a step, as the trials measured it."""
    percent = 100 * max(math.log(step_ms["candidate"] / step_ms["baseline"]), 0.01)
    seconds = min(_LAPS_S_AT_ONE_PERCENT / percent, _MOST_LAPS_S)
    if not (laps := _laps(pool, dict.fromkeys(pool.setups, TimePhases()), _MOST_LAPS, seconds)):
        return Breakdown()
    phase = slow_phase.culprit(*laps, step_ms["candidate"] - step_ms["baseline"])
    return Breakdown(phases=tuple(slow_phase.parts(*laps)), phase=phase)


def with_operators(
    found: Breakdown,
    pool: WorkerPool,
    step_ms: Mapping[str, float],
    seconds: float,
    traces: Mapping[str, Path],
) -> Breakdown:
    """Add what the framework's profiler sees. If `traces` has a side's path, save its trace."""
    requests = dict.fromkeys(pool.setups, Profile(1, None))
    requests |= {role: Profile(_TRACED_STEPS, str(at.absolute())) for role, at in traces.items()}
    if not (laps := _laps(pool, requests, _PROFILES, seconds)):
        return found
    lost_ms = step_ms["candidate"] - step_ms["baseline"]
    changed = sorted(slow_phase.parts(*laps), key=lambda part: -abs(slow_phase.change_ms(part)))

    def absent_from(side: list[Lap], other: list[Lap]) -> tuple[Part, ...]:
        """An operator that runs in only some steps, as an optimizer's may, is not listed."""
        regular = [
            part for part in changed if len(other) > 1 and all(part.name in o for o in other)
        ]
        absent = [part for part in regular if not any(part.name in lap for lap in side)]
        least_ms = _MIN_SHARE_OF_SLOWDOWN * lost_ms
        large = [part for part in absent if abs(slow_phase.change_ms(part)) >= least_ms]
        return tuple(large[:_LISTED_OPERATORS])

    return replace(
        found,
        operators=tuple(changed[:_LISTED_OPERATORS]),
        operator=slow_phase.culprit(*laps, lost_ms) if len(laps[0]) >= _FEWEST_PROFILES else None,
        new_operators=absent_from(laps[0], laps[1]),
        gone_operators=absent_from(laps[1], laps[0]),
        traces=tuple(map(str, traces.values())),
    )


def _laps(
    pool: WorkerPool, requests: Mapping[str, Request[dict[str, float]]], most: int, seconds: float
) -> tuple[list[Lap], list[Lap]] | None:
    """Return the slowest rank's laps of the baseline and the candidate, if both gave them all."""
    laps: dict[str, list[Lap]] = {"baseline": [], "candidate": []}
    until = time.monotonic() + seconds
    for _ in range(most):
        started = time.monotonic()
        for role in pool.shuffled(laps):
            ranks = pool.ask(role, requests[role])
            if not ranks or not all(ranks):
                return None
            laps[role].append(max(ranks, key=lambda lap: sum(lap.values())))
        if 2 * time.monotonic() - started > until:  # Another lap would not end in time.
            break
    return laps["baseline"], laps["candidate"]
