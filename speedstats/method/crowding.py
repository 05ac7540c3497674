"""Whether other programs took cores that a case's threads needed, and what that spoils.

Threads that wait for one another lose far more than the cores taken from them, and each runtime
loses differently. Neither alternation nor more trials cancel that.
"""

import math

from speedstats.method.constants import METHOD
from speedstats.method.statuses import sides, without_trials
from speedstats.results.records import Case, Measurement, Notice, Result, Trial

NOTICE = Notice(
    code="crowded",
    message="Other programs took cores that its threads needed, so its times may be many times "
    "too high. What rests on them alone is left open.",
    remedy="Stop those programs, or leave them cores with a lower --threads.",
)


def spoils_ratio(case: Case, result: Result) -> bool:
    """On a shared core each side's own CPU time counts, which a crowd does not take."""
    is_in_turns = case.relative_speed is not None and case.timing != "shared"
    return is_in_turns and not _have_same_threading(result) and is_crowded(case, result)


def spoils_limit(case: Case, result: Result) -> bool:
    """A crowd can push a time over its limit, but never under it."""
    time_ms = case.candidate.value or 0
    is_over = any(gate.kind == "max_time" and time_ms > gate.limit for gate in case.gates)
    return is_over and is_crowded(case, result)


def spoils_all(case: Case, result: Result) -> bool:
    """Whether it leaves nothing that more trials could settle."""
    return (spoils_ratio if case.relative_speed else spoils_limit)(case, result)


def spoils_any(case: Case, result: Result) -> bool:
    is_only_a_time = case.relative_speed is None and is_crowded(case, result)
    return is_only_a_time or spoils_ratio(case, result) or spoils_limit(case, result)


def is_crowded(case: Case, result: Result) -> bool:
    """In at least half of a side's trials."""
    return any(
        2 * len(_crowded_trials(side, case, result)) >= max(len(side.trials), 1)
        for side in sides(case).values()
    )


def without_passing_crowds(case: Case, result: Result) -> Case:
    """The case without the trials that were crowded on either side, where those are the few."""
    found = {n for side in sides(case).values() for n in _crowded_trials(side, case, result)}
    if not found or _have_same_threading(result) or is_crowded(case, result):
        return case
    return without_trials(case, found)


def _have_same_threading(result: Result) -> bool:
    """Sides that take turns under one load, and run their threads alike."""
    both = filter(None, (result.baseline, result.candidate))
    runtimes = {(side.framework, side.execution, side.threads) for side in both}
    return result.kind == "compare" and len(runtimes) == 1


def _crowded_trials(side: Measurement, case: Case, result: Result) -> list[int]:
    """Only a framework on a CPU is known to use the threads that it is given."""
    framework = result.candidate and result.candidate.framework
    if not framework or case.params.get("device", "cpu") != "cpu":
        return []
    machine = result.machines.get(case.machine or "")
    cores = (machine and machine.cores) or 1
    return [n for n, trial in enumerate(side.trials) if _lost_cores(trial, cores)]


def _lost_cores(trial: Trial, cores: int) -> bool:
    if trial.other_load is None or trial.spare_cores is None:
        return False
    taken = trial.other_load - trial.spare_cores
    taken_s = taken * sum(trial.samples) * trial.steps_per_sample / 1000
    rounding_s = METHOD.tick_s * math.sqrt(cores * len(trial.samples))
    return taken >= METHOD.cores_taken and taken_s > rounding_s
