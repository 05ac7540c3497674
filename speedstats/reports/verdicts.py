"""The words for a case's verdict, gates and statuses, and the order in which cases are shown."""

from speedstats.core.units import size_text
from speedstats.method import case_state
from speedstats.method.outcome import applies, is_broken
from speedstats.method.stored_cases import is_stored
from speedstats.reports import change, quantities
from speedstats.results.records import STATUS_METRIC, Case, Failure, Gate, Marker, Result, Status

MARKERS: dict[Marker, str] = {"pass": "✔️", "unsure": "❔", "fail": "❌"}
_NOT_YET = "not measured yet"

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
    "fixed": "fixed: only the baseline failed",
    "known": "failed: a known failure",
    "both": "fails on the baseline too",
}
_GATE_VERDICTS = {
    ("not_slower", "pass"): "not slower",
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
    return _NOT_YET if status == "missing" and not result.complete else STATUSES[status]


def short_verdict(result: Result, case: Case) -> str:
    """Return the verdict, or the answer of a gate that was settled before the verdict was."""
    if case_state.is_pending(result, case):
        return _NOT_YET
    if case.failure == "fixed":
        return "fixed"
    gate = case_state.settled_gate(case)
    return _GATE_VERDICTS[gate.kind, gate.marker] if gate else case.verdict or ""


def urgency(case: Case) -> tuple[float, ...]:
    """Return a sort key: new failures first, then failed gates, then the largest slowdowns."""
    speed = case.relative_speed
    return (
        not is_broken(case),
        not (case.stands_out and case.verdict == "slower"),
        not any(gate.enforced and gate.marker == "fail" for gate in case.gates),
        case.marker != "fail",
        speed.estimate if speed and case.verdict == "slower" else 1,
        case.verdict != "failed",
        case.marker != "unsure",
        case_state.is_unchanged(case),
    )


def verdict_text(result: Result, case: Case, *, with_size: bool = False) -> str:
    """Return the verdict with its gates, such as `faster, but over the 136.3 ms limit`."""
    if case.failure == "new" and result.kind == "run" and is_stored(result):
        return "failed"  # One file cannot tell whether a failure is new.
    if case.verdict == "failed" and case.failure:
        return _FAILURES[case.failure] + _absolute_limits_text(case)
    if case.verdict == "mismatch":
        return "mismatch: the sides did different work"
    verdict = short_verdict(result, case)
    if verdict == _NOT_YET:
        return verdict
    if case.metric.name == STATUS_METRIC and case.verdict in (None, "same"):
        return "passes"
    if worded := _UNTIMED.get((case.params.get("scenario"), case.verdict)):
        return worded if case.baseline or case.candidate.value is not None else verdict
    if not case_state.was_timed(case):
        return verdict + _absolute_limits_text(case)
    word, verdict = verdict, _with_size(verdict, case) if with_size else verdict
    if word in ("slower", "faster", "same") and not case.confirmed:
        verdict += " (unconfirmed)"
    if word == "unsure" and case.metric.direction != "known":
        verdict += ": needs --better"
    if case_state.is_noise(result, case):
        verdict += ", within the noise"
    outputs = "the outputs changed" if case_state.has_changed_outputs(case) else ""
    gates = " and ".join(filter(None, [*(_gate_text(case, gate) for gate in case.gates), outputs]))
    is_good = case.verdict in ("faster", "same") or word == "not slower"
    conjunction = ", but " if is_good or case.marker == "pass" else ", and "
    flaky = " (flaky)" if case_state.is_flaky(case) else ""
    return conjunction.join(filter(None, [verdict, gates])) + flaky


def _with_size(verdict: str, case: Case) -> str:
    if not (speed := case.relative_speed):
        return verdict
    if verdict == "same":
        return f"no change ({change.margin_text(speed)})"
    if verdict in ("slower", "faster"):
        return change.sized_text(speed, change.scale_for(case))
    return f"{verdict} ({change.range_text(speed, change.scale_for(case))})"


def _absolute_limits_text(case: Case) -> str:
    """Describe the gates of a candidate that has no baseline value to be compared with."""
    texts = [_gate_text(case, gate) for gate in case.gates if applies(gate, case)]
    return "".join(f", and {text}" for text in texts if text)


def _gate_text(case: Case, gate: Gate) -> str:
    """Return what the gate adds to the verdict, or an empty string if it adds nothing."""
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
        case "not_slower", "pass" if case_state.is_undecided(case) and case.marker == "pass":
            return f"no more than {quantities.percent_text(gate.limit)} slower"
    return ""
