"""A result's outcome, and the exit status that goes with it."""

from collections.abc import Sequence

from speedstats.results.records import STATUS_METRIC, Case, Gate, Outcome, Result

EXIT_STATUSES: dict[Outcome, int] = {"pass": 0, "fail": 1, "error": 3}


def outcome(cases: Sequence[Case], *, complete: bool, strict: bool, forgive: int = 0) -> Outcome:
    is_broken = any(case.failure == "new" or case.verdict == "mismatch" for case in cases)
    if is_broken or not complete or not any(map(_is_usable, cases)):
        return "error"
    return "fail" if missed_gates(cases, strict=strict) > forgive else "pass"


def fails_gates(result: Result) -> bool:
    """Whether enforced gates fail it, even where an error hides that in its outcome."""
    return (
        result.outcome == "fail"
        or missed_gates(result.cases, strict=False) > result.settings.forgive
    )


def missed_gates(cases: Sequence[Case], *, strict: bool) -> int:
    missed = ("fail", "unsure") if strict else ("fail",)
    gates = [gate for case in cases for gate in case.gates if applies(gate, case)]
    return sum(gate.enforced and gate.marker in missed for gate in gates)


def applies(gate: Gate, case: Case) -> bool:
    """A case with no value, such as a skipped one, has nothing for a gate to be unsure about."""
    is_absolute = gate.kind in ("max_time", "max_memory")
    is_measured = case.candidate.value is not None and case.verdict != "mismatch"
    return _is_usable(case) or (is_absolute and is_measured)


def _is_usable(case: Case) -> bool:
    if case.metric.name == STATUS_METRIC:
        return case.verdict in (None, "same", "failed")
    if case.baseline is None:
        return case.candidate.value is not None
    return case.relative_speed is not None or case.verdict == "same"
