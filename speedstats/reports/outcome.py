"""The summary of a result: its finding, the count of its cases, and what its gates decided."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import get_args

from speedstats.core.text import counted
from speedstats.method import case_state
from speedstats.method.outcome import applies
from speedstats.method.statuses import is_skipped_on_purpose
from speedstats.method.stored_cases import CONFIRMING_TRIALS, is_stored
from speedstats.method.suite_speed import speeds_of
from speedstats.reports import change, headline, quantities, sides, verdicts
from speedstats.results.records import Case, Failure, Marker, Result, Verdict

_KINDS: dict[Failure, str] = {"new": "new", "both": "on both", "known": "known"}
_RESERVATIONS: dict[str, Callable[[Case], bool]] = {
    "the outputs changed in {cases}": case_state.has_changed_outputs,
    "{cases} {are} unsure": case_state.is_unresolved,
    "{cases} {are} flaky": case_state.is_flaky,
    "{cases} may be timing nothing": case_state.times_nothing,
    "{cases} gave no result": lambda case: (
        case.verdict in ("failed", "skipped", "mismatch")
        and case.failure != "fixed"
        and (bool(case.gates) or not is_skipped_on_purpose(case))
    ),
    "{cases} {are} fixed, with no baseline to compare with": lambda case: (
        case.failure == "fixed" and case.candidate.value is not None
    ),
    "only one side has {cases}": lambda case: case.verdict in ("added", "removed"),
    "the sides did different work in {cases}": lambda case: (
        case.same_work == "differs" and not case_state.has_changed_outputs(case)
    ),
}

_UNCONFIRMED = (
    f"With fewer than {CONFIRMING_TRIALS} runs a side, the gates go by the numbers as they stand."
)
_ONLY_NOISE = "The slowdowns may be noise, but the gates go by the numbers as they stand."


@dataclass(frozen=True)
class Summary:
    tone: Marker
    """This chooses the marker or colour, which only repeats what the headline says."""
    headline: str
    """This is the finding, in plain words."""
    detail: str
    decision: str = ""
    """This says what the gates decided, and so explains the exit status."""


def summarize(result: Result) -> Summary:
    if result.skipped and not result.cases:
        skipped = f"Skipped: {result.skipped}."
        return Summary("pass", skipped, "Nothing was measured.", skipped)
    tone, decision = _decision(result)
    details = []
    slower = [case for case in result.cases if case.verdict == "slower"]
    if result.kind == "diff" and slower and not any(case.confirmed for case in slower):
        has_noise = all(case_state.is_noise(result, case) for case in slower)
        details.append(_ONLY_NOISE if has_noise else _UNCONFIRMED)
    detail = " ".join(filter(None, [*details, _tally(result), _geometric_mean(result)]))
    return Summary(tone, _headline(result), detail, decision)


def consequence(result: Result) -> str:
    """Say what a failed gate means for the command that the user ran."""
    if result.outcome == "fail":
        return "This fails the run."
    gates = [gate for case in result.cases if not case.mute for gate in case.gates]
    failed = {(gate.kind, gate.enforced) for gate in gates if gate.marker == "fail"}
    is_checked = bool({"--check", "--strict"} & {*result.command.split()})
    if result.outcome == "pass" and failed == {("not_slower", False)} and not is_checked:
        return "To fail the run on this, add --check."
    return ""


def _headline(result: Result) -> str:
    if problems := headline.problems(result):
        return problems
    if result.outcome == "error":
        return f"{_error_causes(result).capitalize()}."
    if found := headline.doubt(result) or headline.newcomers(result):
        return found
    if reservations := _reservations(result):
        return f"Nothing was found to be slower, but {reservations}."
    return headline.good_news(result)


def _decision(result: Result) -> tuple[Marker, str]:
    if result.outcome == "error":
        return "fail", f"Error: {_error_causes(result)}."
    if result.outcome == "fail":
        return "fail", f"Failed: {_failure_cause(result)}."
    if forgiven := _cases_with_gate(result, "fail", enforced=True):
        allowed = counted(result.settings.forgive, "missed gate")
        return "fail", f"An enforced gate failed in {forgiven}, but the suite forgives {allowed}."
    if advisory := _cases_with_gate(result, "fail", enforced=False):
        return "fail", f"An advisory gate failed in {advisory}; no enforced gate failed."
    if reservations := _reservations(result):
        return "unsure", f"No gate failed, but {reservations}."
    if not result.complete:
        return "pass", "No gate failed."
    has_gates = any(case.gates for case in result.cases)
    return "pass", "Passed: every gate was met." if has_gates else "Done: no gate was set."


def _error_causes(result: Result) -> str:
    if unbuilt := list(sides.build_faults(result)):
        return f"the {unbuilt[0]} could not be built"
    causes = [] if result.complete else ["the run is incomplete"]
    if new := sum(case.failure == "new" for case in result.cases):
        noun = "failure" if result.kind == "run" and is_stored(result) else "new failure"
        causes.append(counted(new, noun))
    if mismatched := sum(case.verdict == "mismatch" for case in result.cases):
        causes.append(f"the sides did different work in {counted(mismatched, 'case')}")
    if not causes and {case.verdict for case in result.cases} == {"added", "removed"}:
        return "the sides have no case in common"
    return "; ".join(causes) or "no case gave a usable result"


def _failure_cause(result: Result) -> str:
    if failed := _cases_with_gate(result, "fail", enforced=True):
        return f"an enforced gate failed in {failed}"
    if unsure := _cases_with_gate(result, "unsure", enforced=True):
        return f"a gate is unsure in {unsure}, which --strict does not allow"
    return "an enforced gate failed"


def _reservations(result: Result) -> str:
    parts = []
    for phrase, test in _RESERVATIONS.items():
        if count := sum(map(test, result.cases)):
            verb = "is" if count == 1 else "are"
            parts.append(phrase.format(cases=counted(count, "case"), are=verb))
    return " and ".join(parts)


def _cases_with_gate(result: Result, marker: Marker, *, enforced: bool) -> str:
    """Count the cases with such a gate, as in `2 cases`. Return an empty string for none."""
    count = sum(
        any((g.marker, g.enforced) == (marker, enforced) and applies(g, case) for g in case.gates)
        for case in result.cases
    )
    return counted(count, "case") if count else ""


def _geometric_mean(result: Result) -> str:
    if not result.geometric_mean:
        return ""
    mean, count = result.geometric_mean, len(speeds_of(result.cases))
    if sides.are_two_frameworks(result):
        return f"Geometric mean of {count} relative speeds: {quantities.speed_text(mean)}."
    return f"Geometric mean of {count} speeds: {change.sized_text(mean, change.SPEED)}."


def _tally(result: Result) -> str:
    """Count the cases by verdict. Slower and faster are kept apart, so that they never cancel."""
    if len(result.cases) < 2:
        return ""
    counts = Counter(verdicts.short_verdict(result, case) or "measured" for case in result.cases)
    order = ["measured", *get_args(Verdict), *sorted(counts)]
    parts = ", ".join(f"{counts[word]} {word}" for word in dict.fromkeys(order) if counts[word])
    failures = Counter(case.failure for case in result.cases if case.failure in _KINDS)
    if result.kind == "diff" and failures:
        kinds = ", ".join(f"{failures[f]} {word}" for f, word in _KINDS.items() if failures[f])
        parts = parts.replace(" failed", f" failed ({kinds})")
    return f"Of {counted(len(result.cases), 'case')}: {parts}."
