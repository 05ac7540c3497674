"""A result's outcome, and the exit status that goes with it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from speedstats.method.suite_speed import geometric_mean
from speedstats.results.records import STATUS_METRIC, Case, Gate, Outcome, Result

EXIT_STATUSES: dict[Outcome, int] = {"pass": 0, "fail": 1, "error": 3}


def outcome(
    cases: Sequence[Case],
    *,
    complete: bool,
    strict: bool,
    forgive: int = 0,
    are_revisions: bool = False,
) -> Outcome:
    """Between two revisions, a run of only added cases can pass, unless it is strict."""
    adds_every_case = are_revisions and not strict and bool(cases) and all(map(_is_new, cases))
    has_result = adds_every_case or any(map(_is_usable, cases))
    if any(map(is_broken, cases)) or not complete or not has_result:
        return "error"
    return "fail" if missed_gates(cases, strict=strict) > forgive else "pass"


def with_cases(result: Result, cases: Iterable[Case]) -> Result:
    """Return the result with these cases, and with the outcome that follows from them."""
    found, settings = tuple(cases), result.settings
    sides = (result.baseline, result.candidate)
    are_revisions = result.kind == "compare" and all(side and side.revision for side in sides)
    judged = outcome(
        found,
        complete=result.complete,
        strict=settings.strict,
        forgive=settings.forgive,
        are_revisions=are_revisions,
    )
    if result.skipped and not found:
        judged = "pass"
    return replace(result, cases=found, outcome=judged, geometric_mean=geometric_mean(found))


def is_broken(case: Case) -> bool:
    return case.failure == "new" or case.verdict == "mismatch"


def fails_gates(result: Result) -> bool:
    """Tell whether enforced gates fail the result, even if its outcome is `error`."""
    missed = missed_gates(result.cases, strict=False)
    return result.outcome == "fail" or missed > result.settings.forgive


def missed_gates(cases: Sequence[Case], *, strict: bool) -> int:
    missed = ("fail", "unsure") if strict else ("fail",)
    gates = [gate for case in cases for gate in case.gates if applies(gate, case)]
    return sum(gate.enforced and gate.marker in missed for gate in gates)


def applies(gate: Gate, case: Case) -> bool:
    """Tell whether a gate counts. It does not for a case with no value, such as a skipped one."""
    is_absolute = gate.kind in ("max_time", "max_memory")
    is_measured = case.candidate.value is not None and case.verdict != "mismatch"
    return _is_usable(case) or (is_absolute and is_measured)


def _is_new(case: Case) -> bool:
    return case.verdict == "added" and case.candidate.value is not None


def _is_usable(case: Case) -> bool:
    if case.metric.name == STATUS_METRIC:
        return case.verdict in (None, "same", "failed")
    if case.baseline is None:
        return case.candidate.value is not None
    return case.relative_speed is not None or case.verdict == "same"
