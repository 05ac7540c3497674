"""What a judged case amounts to: pending, still open, noise or unchanged. Reports word these."""

from speedstats.results.records import Case, Gate, Result
from speedstats.results.warnings import has_warning

SOURCE_DIFFERS = "the workload's source differs"
"""This is all that can be said of two stored runs, whose outputs were never compared."""
_SETTLED_GATES = {("not_slower", "pass"), ("min_speed", "pass"), ("min_speed", "fail")}


def is_pending(result: Result, case: Case) -> bool:
    """Tell whether an incomplete run has not reached the case yet."""
    statuses = {side.status for side in (case.baseline, case.candidate) if side}
    return not result.complete and "missing" in statuses and statuses <= {"missing", "ok"}


def was_timed(case: Case) -> bool:
    if case.verdict is None:
        return case.candidate.value is not None
    return case.relative_speed is not None


def settled_gate(case: Case) -> Gate | None:
    """Return the gate that let the case stop while its verdict was still unsure, if one did."""
    if case.verdict != "unsure" or not case.timing:
        return None
    return next((gate for gate in case.gates if (gate.kind, gate.marker) in _SETTLED_GATES), None)


def is_undecided(case: Case) -> bool:
    return case.verdict == "unsure" and not settled_gate(case)


def is_open(case: Case) -> bool:
    """Tell whether the case was timed in trials, and its verdict or a gate is still unsure."""
    markers = [gate.marker for gate in case.gates if gate.kind != "max_memory"]
    has_trials = was_timed(case) and "scenario" not in case.params
    return has_trials and (is_undecided(case) or "unsure" in markers)


def is_memory_open(case: Case) -> bool:
    markers = [gate.marker for gate in case.gates if gate.kind == "max_memory"]
    return was_timed(case) and "unsure" in markers


def is_unresolved(case: Case) -> bool:
    return is_undecided(case) or is_open(case) or is_memory_open(case)


def is_flaky(case: Case) -> bool:
    return case.verdict != "failed" and has_warning(case, "flaky")


def times_nothing(case: Case) -> bool:
    return has_warning(case, "no_work")


def has_changed_outputs(case: Case) -> bool:
    """Tell whether the case was given a speed although the sides computed different things."""
    is_compared = case.same_work_notes not in ((), (SOURCE_DIFFERS,))
    return case.same_work == "differs" and is_compared and bool(case.relative_speed)


def is_noisy(result: Result) -> bool:
    """Tell whether the cases of a diff changed in both directions, as noise does."""
    return result.noise is not None and result.noise.is_two_way


def is_noise(result: Result, case: Case) -> bool:
    return case.stands_out is False and is_noisy(result)


def is_unchanged(case: Case) -> bool:
    """Tell whether the case is the same or not slower, and there is no reason to doubt it."""
    gate = settled_gate(case)
    is_same = case.verdict == "same" or (gate is not None and gate.kind == "not_slower")
    has_doubt = case.same_work == "differs" or is_flaky(case) or times_nothing(case)
    return is_same and case.marker in ("pass", None) and not has_doubt
