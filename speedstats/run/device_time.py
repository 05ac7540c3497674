"""Adding to a case on an accelerator how long its kernels take, to set beside its wall time."""

from dataclasses import replace

from speedstats.measure.worker_pool import WorkerPool
from speedstats.method.statuses import map_sides
from speedstats.run.state import CaseEntry, RunState
from speedstats.worker.protocol import TimeKernels

_STEPS = 3


def measure_kernels(pool: WorkerPool, state: RunState, entry: CaseEntry) -> bool:
    """Do that once, after the first trial. Return whether a profiler has run in the workers."""
    planned, case = entry.planned, entry.case
    is_timed = planned.scenario == "performance" and not planned.workload.is_program
    if not is_timed or planned.given["device"] == "cpu" or len(case.candidate.trials) != 1:
        return False
    found = {}
    for role in [*pool.groups]:
        if seconds := [each for each in pool.ask(role, TimeKernels(_STEPS)) if each]:
            found[role] = 1000 * max(seconds)
    first = state.family_of(entry)[0]
    state.update(first, map_sides(first.case, lambda r, own: replace(own, device_ms=found.get(r))))
    return bool(found)
