"""Adding one trial's findings to a case."""

import statistics
from dataclasses import replace

from speedstats.measure.trial import Attempt
from speedstats.results.records import FAILED_STATUSES, Case, Measurement, Result, Side


def with_attempt(case: Case, attempt: Attempt, head: Result) -> Case:
    if attempt.finding:
        case = replace(case, same_work=attempt.finding.state, same_work_notes=attempt.finding.notes)

    def updated(own: Measurement, role: str, side: Side | None) -> Measurement:
        execution = case.params.get("execution", side.execution if side else "eager")
        return _with_trial(own, role, attempt, is_compiled=execution != "eager")

    return replace(
        case,
        baseline=case.baseline and updated(case.baseline, "baseline", head.baseline),
        candidate=updated(case.candidate, "candidate", head.candidate),
    )


def with_counts(case: Case, attempt: Attempt) -> Case:
    """Count an attempt for both sides, whether or not its trial is kept."""

    def counted(own: Measurement, role: str) -> Measurement:
        own, fault = replace(own, attempts=own.attempts + 1), attempt.faults.get(role)
        if fault and fault.status in FAILED_STATUSES:
            return replace(own, failures=own.failures + 1, last_failure=fault.fault)
        return own

    return replace(
        case,
        baseline=case.baseline and counted(case.baseline, "baseline"),
        candidate=counted(case.candidate, "candidate"),
    )


def _with_trial(own: Measurement, role: str, attempt: Attempt, *, is_compiled: bool) -> Measurement:
    if fault := attempt.faults.get(role):
        return replace(own, status=fault.status, fault=fault.fault, last_failure=None)
    if own.fault:
        return own  # The other side has gone on alone, so their trials no longer pair up.
    if role not in attempt.trials:
        return replace(own, status="ok", value=attempt.values.get(role))
    trials = (*own.trials, attempt.trials[role])
    first_steps_s = [trial.first_step_s or 0 for trial in trials]
    step_s = statistics.median(trials[-1].samples) / 1000
    return replace(
        own,
        status="ok",
        trials=trials,
        first_step_s=statistics.median(first_steps_s),
        compile_s=max(max(first_steps_s) - step_s, 0) if is_compiled else None,
    )
