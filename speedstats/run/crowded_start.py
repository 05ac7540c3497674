"""Starting on a crowded machine: wait for quiet, and then make do with fewer threads."""

import math
import time
from dataclasses import replace

from speedstats.core import clock
from speedstats.core.text import counted, one_line
from speedstats.core.units import duration_text
from speedstats.measure import gpu_watch, launch, machine, neighbours
from speedstats.measure.neighbours import Load
from speedstats.measure.trial import watched_gpus
from speedstats.measure.worker_pool import WorkerPool
from speedstats.method.constants import METHOD
from speedstats.results.records import Notice, Result
from speedstats.run.progress import Progress
from speedstats.run.state import CaseEntry, RunState

_LONGEST_WAIT_S = 15.0
_BUDGET_SHARE = 0.05
_PAUSE_S = 0.5
_FEWER_THREADS = "fewer_threads"


def wait_for_free_cores(
    pool: WorkerPool, state: RunState, progress: Progress, earlier: Result | None
) -> None:
    """`earlier` is the run that is being resumed, whose threads must stay as they were."""
    if earlier and earlier.settings.threads and not state.job.threads:
        for notice in (each for each in earlier.warnings if each.code == _FEWER_THREADS):
            _use_threads(earlier.settings.threads, notice, pool, state)
    exposed = [entry for entry in state.entries if _needs_cores(entry, state)]
    if not exposed:
        return
    ranks = max(entry.planned.world_size for entry in exposed)
    spare = min(
        launch.spare_cores(launch.rank_environments(s, ranks)) for s in pool.setups.values()
    )
    if not (load := _wait_for_quiet(spare, state, progress)):
        return
    free = len(machine.allowed_cpus()) - math.floor(load.cores + 1 - METHOD.cores_taken)
    if free >= ranks and not earlier and _may_use_fewer_threads(pool, state):
        notice = Notice(
            code=_FEWER_THREADS,
            message=f"{_taken(load)}, so each rank got {counted(free // ranks, 'thread')}. "
            "The verdict holds for that number.",
            remedy="To measure with more, stop those programs.",
        )
        _use_threads(free // ranks, notice, pool, state)
        progress.say(notice.message)
    else:
        progress.say(f"{_taken(load)}. Going on, which may leave a case without a verdict.")


def wait_for_free_gpus(pool: WorkerPool, state: RunState, progress: Progress) -> None:
    gpus = {gpu: None for entry in state.entries for gpu in watched_gpus(pool, entry.planned)}
    wait_s = min(_BUDGET_SHARE * (state.job.budget_s or math.inf), _LONGEST_WAIT_S)
    until, has_spoken = clock.now() + wait_s, False
    while (load := gpu_watch.other_load([*gpus]) or 0) >= METHOD.device_taken:
        names = one_line(", ".join(name for gpu in gpus for name in gpu.programs()))
        taken = f"Other programs keep the GPU {load:.0%} busy: {names or 'none that can be seen'}"
        if has_spoken and clock.now() > until:
            progress.say(f"{taken}. Going on, which may leave a case without a verdict.")
            return
        if not has_spoken:
            progress.say(f"{taken}. Waiting up to {duration_text(wait_s)} for quiet.")
        has_spoken = True


def _needs_cores(entry: CaseEntry, state: RunState) -> bool:
    """Only a framework on a CPU is known to use the threads that it is given."""
    is_timed = entry.planned.scenario == "performance" and not entry.case.candidate.fault
    is_command = entry.planned.workload.kind == "command"
    has_framework = bool(state.sides["candidate"].framework) and not is_command
    return is_timed and has_framework and entry.planned.given["device"] == "cpu"


def _wait_for_quiet(spare: int, state: RunState, progress: Progress) -> Load | None:
    """Return the load if it is still there when the wait is over. A brief burst gets no message."""
    wait_s = min(_BUDGET_SHARE * (state.job.budget_s or math.inf), _LONGEST_WAIT_S)
    until, looks = clock.now() + wait_s, 0
    while (load := neighbours.current_load()).cores - spare >= METHOD.cores_taken:
        if (looks := looks + 1) == 2:
            progress.say(f"{_taken(load)}. Waiting up to {duration_text(wait_s)} for quiet.")
        if looks >= 2 and clock.now() > until:
            return load
        time.sleep(_PAUSE_S)
    return None


def _may_use_fewer_threads(pool: WorkerPool, state: RunState) -> bool:
    """Tell whether the number of threads may be lowered.

    It may not if the user chose it or set a limit with it in mind, or if this is one part of a
    suite whose parts must all have the same settings.
    """
    options = state.job.options
    is_chosen = any(map(launch.has_chosen_threads, pool.setups.values()))
    limits = {gate.kind for entry in state.entries for gate in entry.case.gates}
    has_limit = bool(limits & {"min_speed", "max_time"}) or not options.baseline
    return not (is_chosen or has_limit or options.shard or options.plan)


def _use_threads(threads: int, notice: Notice, pool: WorkerPool, state: RunState) -> None:
    pool.clear()
    pool.setups = {role: replace(own, threads=threads) for role, own in pool.setups.items()}
    state.set_threads(threads)
    state.warn(notice)


def _taken(load: Load) -> str:
    names = one_line(", ".join(load.programs)) or "none that this user can see"
    cores = len(machine.allowed_cpus())
    return f"Other programs are using {load.cores:.1f} of the {cores} cores: {names}"
