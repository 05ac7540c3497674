"""A result's outcome, and the exit status that goes with it."""

from collections.abc import Sequence

from speedstats.results.records import Case, Outcome

EXIT_STATUSES: dict[Outcome, int] = {"pass": 0, "fail": 1, "error": 3}


def outcome(cases: Sequence[Case], *, complete: bool, strict: bool) -> Outcome:
    usable = [case for case in cases if _is_usable(case)]
    is_broken = any(case.failure == "new" or case.verdict == "mismatch" for case in cases)
    if is_broken or not complete or not usable:
        return "error"
    # A case with no value, such as a skipped one, has nothing for a gate to be unsure about.
    markers = {gate.marker for case in usable for gate in case.gates if gate.enforced}
    return "fail" if "fail" in markers or (strict and "unsure" in markers) else "pass"


def _is_usable(case: Case) -> bool:
    if case.baseline is None:
        return case.candidate.value is not None
    return case.relative_speed is not None
