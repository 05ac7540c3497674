"""Making a case's record, and adding to it what was measured. Nothing here changes any state."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import replace

from speedstats.measure.attempt import Attempt
from speedstats.method.conditions import Conditions
from speedstats.method.statuses import map_sides
from speedstats.plan import gates
from speedstats.plan.cases import PlannedCase
from speedstats.plan.job import Job
from speedstats.results.builds import revision_key
from speedstats.results.records import (
    FAILED_STATUSES,
    Case,
    Figure,
    Measurement,
    Memory,
    Metric,
    SameWorkPolicy,
)
from speedstats.worker.protocol import Peak

_METRICS = {
    "performance": (Metric(), "ms"),
    "accuracy": (Metric(name="error"), "off"),
    "largest_batch": (Metric(name="batch_size", better="higher"), "samples"),
}


def new_case(
    planned: PlannedCase, hashes: Mapping[str, str | None], job: Job, conditions: Conditions
) -> Case:
    quantity = planned.quantity
    metric, unit = (quantity.metric, quantity.unit) if quantity else _METRICS[planned.scenario]

    def unmeasured(role: str) -> Measurement:
        return Measurement(status="missing", unit=unit, workload_hash=hashes.get(role))

    return Case(
        id=planned.id,
        workload=planned.workload.label,
        params=dict(planned.params),
        machine=next(iter(conditions.machines)),
        metric=metric,
        same_work_policy=job.options.same_work or _default_policy(planned, hashes, job, conditions),
        gates=gates.gates_for(job, planned.point, quantity.unit if quantity else None),
        mute=gates.mute_for(job, planned.point),
        baseline=unmeasured("baseline") if conditions.baseline else None,
        candidate=unmeasured("candidate"),
    )


def with_attempt(case: Case, attempt: Attempt) -> Case:
    def updated(role: str, own: Measurement) -> Measurement:
        if built := attempt.built.get(role):
            own = replace(own, compilation=built.compilation, precision=built.precision)
        is_compiled = own.compilation in ("compile", "graph", "jit")
        return _with_trial(own, role, attempt, is_compiled=is_compiled)

    if checked := attempt.same_work:
        case = replace(case, same_work=checked.state, same_work_notes=checked.notes)
        if checked.is_advisory:
            case = replace(case, same_work_policy="warn")
    return with_peaks(map_sides(case, updated), attempt.peaks)


def with_figures(case: Case, figures: Mapping[str, Sequence[Figure]]) -> Case:
    """Add the last trial's figures to the means of the earlier ones."""

    def updated(role: str, own: Measurement) -> Measurement:
        means = {each.name: each for each in own.figures}
        for each in figures[role] if own.trials else ():
            mean = means.get(each.name, each).value
            means[each.name] = replace(each, value=mean + (each.value - mean) / len(own.trials))
        return replace(own, figures=tuple(means.values()))

    return map_sides(case, updated)


def with_counts(case: Case, attempt: Attempt) -> Case:
    def counted(role: str, own: Measurement) -> Measurement:
        own, fault = replace(own, attempts=own.attempts + 1), attempt.faults.get(role)
        if fault and fault.status in FAILED_STATUSES:
            return replace(own, failures=own.failures + 1, last_failure=fault.fault)
        return own

    return map_sides(case, counted)


def with_peaks(case: Case, peaks: Mapping[str, Peak]) -> Case:
    def updated(role: str, own: Measurement) -> Measurement:
        if role not in peaks:
            return own
        known, peak = own.memory or Memory(), peaks[role]
        host = (*known.host_bytes, peak.host_bytes)
        device = tuple(filter(None, (*known.device_bytes, peak.device_bytes)))
        return replace(own, memory=Memory(host_bytes=host, device_bytes=device))

    return map_sides(case, updated)


def _default_policy(
    planned: PlannedCase, hashes: Mapping[str, str | None], job: Job, conditions: Conditions
) -> SameWorkPolicy:
    """Only warn of different work if the model's source changed, since that may be intended."""
    # The model may be defined in any file of a revision.
    revisions = {revision_key(side) for side in (conditions.baseline, conditions.candidate) if side}
    is_changed = len(revisions) > 1
    is_one_source = len(set(hashes.values())) < 2 and not is_changed
    # A twin or a port has another source, and is meant to compute the same.
    is_port = bool(job.own_workloads) or planned.workload.is_built_in
    return "require" if is_one_source or is_port or planned.scenario == "accuracy" else "warn"


def _with_trial(own: Measurement, role: str, attempt: Attempt, *, is_compiled: bool) -> Measurement:
    if fault := attempt.faults.get(role):
        return replace(own, status=fault.status, fault=fault.fault, last_failure=None)
    if own.fault:
        return own  # The other side has gone on alone, so their trials no longer pair up.
    if role not in attempt.trials:
        return replace(own, status="ok", value=attempt.values.get(role))
    trials = (*own.trials, attempt.trials[role])
    if trials[-1].is_single_shot:
        return replace(own, status="ok", trials=trials)
    first_steps_s = [trial.first_step_s or 0 for trial in trials]
    step_s = statistics.median(trials[-1].step_ms or trials[-1].samples) / 1000
    return replace(
        own,
        status="ok",
        trials=trials,
        first_step_s=statistics.median(first_steps_s),
        compile_s=max(max(first_steps_s) - step_s, 0) if is_compiled else None,
    )
