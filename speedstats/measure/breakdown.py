"""Finding where a slower case's time went, with the workers of a trial that has just ended."""

import math
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from speedstats.causes import slow_phase
from speedstats.causes.slow_phase import Lap
from speedstats.measure.worker_pool import WorkerPool
from speedstats.results.records import Breakdown, Case
from speedstats.worker.protocol import Profile, Request, TimePhases

_MOST_LAPS = 60
_LAPS_S_AT_ONE_PERCENT, _MOST_LAPS_S = 30.0, 4.0
"""A small slowdown needs more steps to stand out."""
_PROFILES, _PROFILED_STEPS = 5, 3
_LISTED_OPERATORS = 5


def break_down(pool: WorkerPool, case: Case, traces: Mapping[str, Path]) -> Breakdown:
    """Time the step's phases. If `traces` has a path for each role, profile its operators too."""
    assert case.baseline and case.baseline.value and case.candidate.value
    lost_ms = case.candidate.value - case.baseline.value
    percent = 100 * max(math.log(case.candidate.value / case.baseline.value), 0.01)
    until = time.monotonic() + min(_LAPS_S_AT_ONE_PERCENT / percent, _MOST_LAPS_S)
    found = Breakdown()
    if laps := _laps(pool, dict.fromkeys(pool.setups, TimePhases()), _MOST_LAPS, until):
        phases = tuple(slow_phase.parts(*laps))
        found = Breakdown(phases=phases, phase=slow_phase.culprit(*laps, lost_ms))
    profiles = {role: Profile(_PROFILED_STEPS, str(at.absolute())) for role, at in traces.items()}
    if profiles and (laps := _laps(pool, profiles, _PROFILES, math.inf)):
        changed = sorted(slow_phase.parts(*laps), key=lambda part: -abs(slow_phase.change_ms(part)))
        found = replace(
            found,
            operators=tuple(changed[:_LISTED_OPERATORS]),
            operator=slow_phase.culprit(*laps, lost_ms),
            traces=tuple(map(str, traces.values())),
        )
    return found


def _laps(
    pool: WorkerPool, requests: Mapping[str, Request[dict[str, float]]], most: int, until: float
) -> tuple[list[Lap], list[Lap]] | None:
    """Return the slowest rank's laps of the baseline and the candidate, if both gave them all."""
    laps: dict[str, list[Lap]] = {"baseline": [], "candidate": []}
    for _ in range(most):
        for role in pool.shuffled(laps):
            ranks = pool.ask(role, requests[role])
            if not ranks or not all(ranks):
                return None
            laps[role].append(max(ranks, key=lambda lap: sum(lap.values())))
        if time.monotonic() >= until:
            break
    return laps["baseline"], laps["candidate"]
