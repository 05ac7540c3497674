"""A case's verdict, gates and statuses in words. Nothing is judged here."""

from speedstats.core.units import size_text
from speedstats.method.outcome import applies, is_broken
from speedstats.reports import quantities
from speedstats.results.records import (
    STATUS_METRIC,
    Case,
    Failure,
    Gate,
    GateKind,
    Marker,
    Result,
    Status,
)

MARKERS: dict[Marker, str] = {"pass": "✔️", "unsure": "❔", "fail": "❌"}
NOT_YET = "not measured yet"

STATUSES: dict[Status, str] = {
    "ok": "not timed",
    "oom": "out of memory",
    "timeout": "timed out",
    "crashed": "crashed",
    "error": "error",
    "unsupported": "unsupported",
    "skipped": "skipped",
    "missing": "missing",
}
_FAILURES: dict[Failure, str] = {
    "new": "failed: a new failure",
    "fixed": "failed on the baseline only: fixed",
    "known": "failed: a known failure",
    "both": "fails on the baseline too",
}
NOT_SLOWER = "not slower"
_GATE_VERDICTS: dict[tuple[GateKind, Marker], str] = {
    ("not_slower", "pass"): NOT_SLOWER,
    ("min_speed", "pass"): "fast enough",
    ("min_speed", "fail"): "too slow",
}
_UNTIMED: dict[tuple[object, str | None], str] = {
    ("accuracy", "same"): "accurate",
    ("accuracy", None): "accurate",
    ("largest_batch", "slower"): "fits a smaller batch",
    ("largest_batch", "faster"): "fits a larger batch",
    ("largest_batch", "same"): "fits about the same batch",
}


def status_text(result: Result, status: Status) -> str:
    return NOT_YET if status == "missing" and not result.complete else STATUSES[status]


def is_pending(result: Result, case: Case) -> bool:
    """Whether an incomplete run has yet to reach the case."""
    statuses = {side.status for side in (case.baseline, case.candidate) if side}
    return not result.complete and "missing" in statuses and statuses <= {"missing", "ok"}


def is_open(case: Case) -> bool:
    """Whether the case was timed, and its verdict or a gate is still unsure."""
    markers = [gate.marker for gate in case.gates if gate.kind != "max_memory"]
    is_repeated = "scenario" not in case.params
    return (is_undecided(case) or "unsure" in markers) and _was_timed(case) and is_repeated


def is_undecided(case: Case) -> bool:
    return case.verdict == "unsure" and not gate_verdict(case)


def gate_verdict(case: Case) -> str:
    """Word a case that stopped when its gate was settled, before its verdict was."""
    for gate in case.gates if case.verdict == "unsure" and case.timing else ():
        if words := _GATE_VERDICTS.get((gate.kind, gate.marker)):
            return words
    return ""


def is_flaky(case: Case) -> bool:
    return case.verdict != "failed" and any(each.code == "flaky" for each in case.warnings)


def times_nothing(case: Case) -> bool:
    return any(each.code == "no_work" for each in case.warnings)


def is_memory_open(case: Case) -> bool:
    gates = [gate for gate in case.gates if gate.kind == "max_memory"]
    return any(gate.marker == "unsure" for gate in gates) and _was_timed(case)


def is_noise(result: Result, case: Case) -> bool:
    return case.stands_out is False and result.noise is not None and result.noise.is_two_way


def is_unchanged(case: Case) -> bool:
    is_level = case.verdict == "same" or gate_verdict(case) == NOT_SLOWER
    has_doubt = case.same_work == "differs" or is_flaky(case) or times_nothing(case)
    return is_level and case.marker in ("pass", None) and not has_doubt


def urgency(case: Case) -> tuple[float, ...]:
    """The change's own failures come first, then failed gates and slower cases, slowest first."""
    speed = case.relative_speed
    return (
        not is_broken(case),
        not (case.stands_out and case.verdict == "slower"),
        not any(gate.enforced and gate.marker == "fail" for gate in case.gates),
        case.marker != "fail",
        speed.estimate if speed and case.verdict == "slower" else 1,
        case.verdict != "failed",
        case.marker != "unsure",
        is_unchanged(case),
    )


def verdict_text(result: Result, case: Case) -> str:
    """`faster, but over the 136.3 ms limit`."""
    if case.verdict == "failed" and case.failure:
        return _FAILURES[case.failure] + _own_limits(case)
    if case.verdict == "mismatch":
        return "mismatch: the sides did different work"
    if is_pending(result, case):
        return NOT_YET
    verdict = gate_verdict(case) or case.verdict or ""
    if case.metric.name == STATUS_METRIC and case.verdict in (None, "same"):
        return "passes"
    if worded := _UNTIMED.get((case.params.get("scenario"), case.verdict)):
        return worded if case.baseline or case.candidate.value is not None else verdict
    if not _was_timed(case):
        return verdict + _own_limits(case)
    if verdict in ("slower", "faster", "same") and not case.confirmed:
        verdict += " (unconfirmed)"
    if is_noise(result, case):
        verdict += ", within the noise"
    gates = " and ".join(filter(None, (_gate_text(case, gate) for gate in case.gates)))
    is_good = case.verdict in ("faster", "same") or verdict == NOT_SLOWER
    joint = ", but " if is_good or case.marker == "pass" else ", and "
    return joint.join(filter(None, [verdict, gates])) + " (flaky)" * is_flaky(case)


def _own_limits(case: Case) -> str:
    """What the gates say of a candidate that has no baseline to be compared with."""
    texts = [_gate_text(case, gate) for gate in case.gates if applies(gate, case)]
    return "".join(f", and {text}" for text in texts if text)


def _was_timed(case: Case) -> bool:
    if case.verdict is None:
        return case.candidate.value is not None
    return case.relative_speed is not None


def _gate_text(case: Case, gate: Gate) -> str:
    """What the gate adds to the verdict, if anything."""
    doubt = "perhaps " if gate.marker == "unsure" else ""
    match gate.kind, gate.marker:
        case "max_time", "fail" | "unsure":
            return f"{doubt}over the {quantities.limit_text(gate.limit / 1000)} limit"
        case "max_memory", "fail" | "unsure":
            return f"{doubt}over the {size_text(gate.limit)} limit"
        case "min_speed", "fail" | "unsure":
            return f"{doubt}below the required speed of {gate.limit:g}"
        case "min_speed", "pass" if case.verdict == "slower" and case.marker == "pass":
            return f"above the required speed of {gate.limit:g}"
        case "not_slower", "pass" if is_undecided(case) and case.marker == "pass":
            return f"no more than {quantities.percent_text(gate.limit)} slower"
    return ""
