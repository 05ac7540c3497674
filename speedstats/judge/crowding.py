"""Whether other programs took cores that a case's threads needed, and what that spoils.

Threads that wait for one another lose far more than the cores taken from them, and each runtime
loses differently. Neither alternation nor more trials cancel that.
"""

import statistics

from speedstats.judge.statuses import sides
from speedstats.results.records import Case, Result

_CORES_TAKEN = 0.4


def spoils_ratio(case: Case, result: Result) -> bool:
    """Sides that run their threads alike suffer alike."""
    both = filter(None, (result.baseline, result.candidate))
    runtimes = {(side.framework, side.execution, side.threads) for side in both}
    return len(runtimes) > 1 and case.relative_speed is not None and is_crowded(case, result)


def spoils_limit(case: Case, result: Result) -> bool:
    """A crowd can push a time over its limit, but never under it."""
    time_ms = case.candidate.value or 0
    is_over = any(gate.kind == "max_time" and time_ms > gate.limit for gate in case.gates)
    return is_over and is_crowded(case, result)


def spoils(case: Case, result: Result) -> bool:
    return spoils_ratio(case, result) or spoils_limit(case, result)


def is_crowded(case: Case, result: Result) -> bool:
    """Only a framework on a CPU is known to use the threads that it is given."""
    framework = result.candidate and result.candidate.framework
    if not framework or case.params.get("device", "cpu") != "cpu":
        return False
    for side in sides(case).values():
        taken = [
            trial.other_load - trial.spare_cores
            for trial in side.trials
            if trial.other_load is not None and trial.spare_cores is not None
        ]
        if taken and statistics.median(taken) >= _CORES_TAKEN:
            return True
    return False
