"""Whether other programs took cores that a case's threads needed, and what that spoils.

Threads that wait for one another lose far more than the cores taken from them, and each runtime
loses differently. Neither alternation nor more trials cancel that.
"""

import math

from speedstats.method.conditions import Conditions
from speedstats.method.constants import METHOD
from speedstats.method.statuses import is_on_accelerator, sides, without_trials
from speedstats.results.records import Case, Measurement, Notice, Trial

NOTICE = Notice(
    code="crowded",
    message="Other programs took cores that its threads needed, so its times may be many times "
    "too high. What rests on them alone is left open.",
    remedy="Stop those programs, or leave them cores with a lower --threads.",
)
_OF_A_DEVICE = Notice(
    code=NOTICE.code,
    message="Other programs used the GPU, so its times may be too high, and a slowdown may be "
    "hidden. What rests on them alone is left open.",
    remedy="Stop those programs, or name a free GPU in CUDA_VISIBLE_DEVICES.",
)


def notice_for(case: Case) -> Notice:
    return _OF_A_DEVICE if is_on_accelerator(case) else NOTICE


def invalidates_ratio(case: Case, conditions: Conditions) -> bool:
    """On a shared core each side's own CPU time counts, which other programs do not change."""
    is_in_turns = case.relative_speed is not None and case.timing != "shared"
    return is_in_turns and not _are_slowed_alike(case, conditions) and is_crowded(case, conditions)


def invalidates_limit(case: Case, conditions: Conditions) -> bool:
    """Other programs can push a time over its limit, but never under it."""
    time_ms = case.candidate.value or 0
    is_over = any(gate.kind == "max_time" and time_ms > gate.limit for gate in case.gates)
    return is_over and is_crowded(case, conditions)


def invalidates_all(case: Case, conditions: Conditions) -> bool:
    """Tell whether the load leaves nothing that more trials could settle."""
    return (invalidates_ratio if case.relative_speed else invalidates_limit)(case, conditions)


def invalidates_any(case: Case, conditions: Conditions) -> bool:
    is_only_a_time = case.relative_speed is None and is_crowded(case, conditions)
    return (
        is_only_a_time or invalidates_ratio(case, conditions) or invalidates_limit(case, conditions)
    )


def is_crowded(case: Case, conditions: Conditions) -> bool:
    """Tell whether at least half of a side's trials lost cores to other programs."""
    return any(
        2 * len(_crowded_trials(side, case, conditions)) >= max(len(side.trials), 1)
        for side in sides(case).values()
    )


def without_passing_crowds(case: Case, conditions: Conditions) -> Case:
    """Leave out the trials that were crowded on either side, if they are a minority."""
    found = {n for side in sides(case).values() for n in _crowded_trials(side, case, conditions)}
    if not found or _are_slowed_alike(case, conditions) or is_crowded(case, conditions):
        return case
    return without_trials(case, found)


def _are_slowed_alike(case: Case, conditions: Conditions) -> bool:
    """Tell whether the sides take turns and use threads alike, so that a load slows both alike.

    A busy accelerator slows its kernels and not its host, which changes which one is the limit.
    """
    both = filter(None, (conditions.baseline, conditions.candidate))
    runtimes = {(side.framework, side.execution, side.threads) for side in both}
    return conditions.kind == "compare" and len(runtimes) == 1 and not is_on_accelerator(case)


def _crowded_trials(side: Measurement, case: Case, conditions: Conditions) -> list[int]:
    """Only a framework on a CPU is known to use the threads that it is given."""
    if is_on_accelerator(case):
        loads = (trial.device_load or 0 for trial in side.trials)
        return [n for n, load in enumerate(loads) if load >= METHOD.device_taken]
    if not (conditions.candidate and conditions.candidate.framework):
        return []
    machine = conditions.machines.get(case.machine or "")
    cores = (machine and machine.cores) or 1
    return [n for n, trial in enumerate(side.trials) if _lost_cores(trial, cores)]


def _lost_cores(trial: Trial, cores: int) -> bool:
    if trial.other_load is None or trial.spare_cores is None:
        return False
    taken = trial.other_load - trial.spare_cores
    times_ms = trial.step_ms or trial.samples
    taken_s = taken * sum(times_ms) * trial.steps_per_sample / 1000
    rounding_s = METHOD.tick_s * math.sqrt(cores * len(times_ms))
    return taken >= METHOD.cores_taken and taken_s > rounding_s
