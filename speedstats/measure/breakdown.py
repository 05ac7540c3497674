"""Where a slower case's time went. It uses the processes of a trial whose samples are all taken."""

import math
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from speedstats.causes import slow_phase
from speedstats.measure.worker_pool import Bench
from speedstats.results.records import Breakdown, Case

_FEWEST_LAPS, _MOST_LAPS = 1, 60
_LAPS_S_AT_ONE_PERCENT, _MOST_LAPS_S = 30.0, 4.0
"""A small slowdown needs more steps to stand out."""
_PROFILES, _PROFILED_STEPS = 5, 3
_LISTED_OPERATORS = 5
_Laps = dict[str, list[slow_phase.Lap]]


def break_down(bench: Bench, case: Case, traces: Mapping[str, Path]) -> Breakdown:
    """With a trace's path for each role, it profiles too."""
    assert case.baseline and case.baseline.value and case.candidate.value
    lost_ms = case.candidate.value - case.baseline.value
    percent = 100 * max(math.log(case.candidate.value / case.baseline.value), 0.01)
    until = time.monotonic() + min(_LAPS_S_AT_ONE_PERCENT / percent, _MOST_LAPS_S)
    phases = _laps(
        bench,
        "phases",
        lambda role: {},
        lambda done: done < _FEWEST_LAPS or (done < _MOST_LAPS and time.monotonic() < until),
    )
    operators = _laps(
        bench,
        "profile",
        lambda role: {"count": _PROFILED_STEPS, "trace": str(traces[role].absolute())},
        lambda done: bool(traces) and done < _PROFILES,
    )
    changed = slow_phase.parts(*operators.values()) if operators else []
    changed.sort(key=lambda part: -abs(slow_phase.change_ms(part)))
    return Breakdown(
        phases=tuple(slow_phase.parts(*phases.values())) if phases else (),
        phase=slow_phase.culprit(phases["baseline"], phases["candidate"], lost_ms)
        if phases
        else None,
        operators=tuple(changed[:_LISTED_OPERATORS]),
        operator=(
            slow_phase.culprit(operators["baseline"], operators["candidate"], lost_ms)
            if operators
            else None
        ),
        traces=tuple(map(str, traces.values())) if operators else (),
    )


def _laps(
    bench: Bench,
    op: str,
    args: Callable[[str], Mapping[str, Any]],
    wants_more: Callable[[int], bool],
) -> _Laps:
    """The slowest rank's, by role. Empty unless both sides gave every one."""
    laps: _Laps = {"baseline": [], "candidate": []}
    while wants_more(len(laps["candidate"])):
        for role in bench.shuffled(laps):
            ranks = bench.alone(role, op, **args(role))
            if not ranks or not all(ranks):
                return {}
            laps[role].append(max(ranks, key=lambda lap: sum(lap.values())))
    return laps if laps["candidate"] else {}
