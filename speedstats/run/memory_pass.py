"""The pass that measures each case's peak memory, before any is timed."""

from dataclasses import replace

from speedstats.core import clock
from speedstats.measure import peak_memory
from speedstats.measure.worker_pool import Bench
from speedstats.method import cases, memory
from speedstats.results.records import Case, Measurement, Memory, Notice
from speedstats.run.progress import Progress
from speedstats.run.state import Entry, Ledger

_BUDGET_SHARE = 0.5


def measure_peaks(bench: Bench, ledger: Ledger, progress: Progress) -> None:
    job = ledger.job
    timed = [
        entry
        for entry in ledger.entries
        if entry.planned.scenario == "performance" and not entry.case.candidate.fault
    ]
    wanted = [e for e in timed if job.options.memory or job.suite.memory or _is_gated(e.case)]
    for entry in sorted(wanted, key=lambda each: not _is_gated(each.case)):
        if job.budget_s and clock.now() - ledger.started > _BUDGET_SHARE * job.budget_s:
            message = "Half of the budget went on peak memory, so some cases have none."
            ledger.warn(Notice(code="memory", message=message, remedy="Raise --budget."))
            return
        for _ in range(memory.REPEATS):
            if entry.case.candidate.memory and not _is_gated(entry.case, only_open=True):
                break
            progress.show(f"Peak memory of {entry.case.id}")
            if not _measure(bench, ledger, entry):
                break


def _measure(bench: Bench, ledger: Ledger, entry: Entry) -> bool:
    """A side that fails here gets no peak. Its trial will meet the fault, and report it."""
    found, case = peak_memory.peaks(bench, entry.planned), entry.case
    baseline = case.baseline and _with_peak(case.baseline, found.get("baseline"))
    candidate = _with_peak(case.candidate, found.get("candidate"))
    entry.case = cases.judge_case(
        replace(case, baseline=baseline, candidate=candidate), ledger.head
    )
    ledger.save_if_due()
    return "candidate" in found


def _is_gated(case: Case, *, only_open: bool = False) -> bool:
    gates = [gate for gate in case.gates if gate.kind == "max_memory"]
    return any(gate.marker == "unsure" or not only_open for gate in gates)


def _with_peak(side: Measurement, peak: tuple[int, int | None] | None) -> Measurement:
    if peak is None:
        return side
    known, (host, device) = side.memory or Memory(), peak
    on_device = (*known.device_bytes, device) if device else known.device_bytes
    return replace(
        side, memory=Memory(host_bytes=(*known.host_bytes, host), device_bytes=on_device)
    )
