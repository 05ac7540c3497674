"""The pass that measures each case's peak memory, before any is timed."""

from speedstats.core import clock
from speedstats.measure import peak_memory
from speedstats.measure.worker_pool import WorkerPool
from speedstats.method import memory
from speedstats.results.records import Case, Notice
from speedstats.run.progress import Progress
from speedstats.run.recording import with_peaks
from speedstats.run.state import RunState

_BUDGET_SHARE = 0.5


def measure_peaks(pool: WorkerPool, state: RunState, progress: Progress) -> None:
    job = state.job
    timed = [
        entry
        for entry in state.entries
        if entry.planned.scenario == "performance" and not entry.case.candidate.fault
        # A command's trials give its peaks, and one case of a family is enough.
        if entry.planned.workload.kind != "command" and entry.planned.is_first_of_family
    ]
    wanted = [e for e in timed if job.options.memory or job.suite.memory or _is_gated(e.case)]
    for entry in sorted(wanted, key=lambda each: not _is_gated(each.case)):
        if job.budget_s and clock.now() - state.started > _BUDGET_SHARE * job.budget_s:
            message = "Half of the budget went on peak memory, so some cases have none."
            state.warn(Notice(code="memory", message=message, remedy="Raise --budget."))
            return
        for _ in range(memory.REPEATS):
            if entry.case.candidate.memory and not _is_gated(entry.case, only_open=True):
                break
            progress.show(f"Peak memory of {entry.case.id}")
            peaks = peak_memory.peaks(pool, entry.planned)
            state.update(entry, with_peaks(entry.case, peaks))
            state.save_if_due()
            if "candidate" not in peaks:
                break  # Its trial will meet the same fault, and report it.


def _is_gated(case: Case, *, only_open: bool = False) -> bool:
    gates = [gate for gate in case.gates if gate.kind == "max_memory"]
    return any(gate.marker == "unsure" or not only_open for gate in gates)
