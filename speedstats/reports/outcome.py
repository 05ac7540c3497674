"""The result's outcome in words."""

from collections import Counter
from dataclasses import dataclass
from typing import get_args

from speedstats.core.text import counted
from speedstats.method.outcome import applies
from speedstats.method.stored_cases import is_stored
from speedstats.reports import sides, verdicts
from speedstats.results.records import Case, Failure, Marker, Result, Verdict

_WHOSE: dict[Failure, str] = {"new": "new", "fixed": "fixed", "both": "on both", "known": "known"}
_NOT_COMPARED = ("failed", "skipped", "mismatch")


@dataclass(frozen=True)
class Summary:
    tone: Marker
    """The marker or colour that repeats the headline."""
    headline: str
    detail: str


def summarize(result: Result) -> Summary:
    tone, headline = _headline(result)
    details = []
    if not result.complete and result.outcome != "error":
        details.append("The run is incomplete.")
    if result.outcome == "error" and (enforced := _gated(result, "fail", enforced=True)):
        details.append(f"An enforced gate failed in {enforced}.")
    if result.outcome != "pass" and (advisory := _gated(result, "fail", enforced=False)):
        details.append(f"An advisory gate failed in {advisory}.")
    slower = [case for case in result.cases if case.verdict == "slower"]
    if result.kind == "diff" and slower and not any(case.confirmed for case in slower):
        details.append("No slowdown is confirmed.")
    return Summary(tone, headline, " ".join([*details, _tally(result)]))


def _headline(result: Result) -> tuple[Marker, str]:
    if result.outcome == "error":
        return "fail", f"Error: {_error_causes(result)}."
    if result.outcome == "fail":
        return "fail", f"Failed: {_failure_cause(result)}."
    if forgiven := _gated(result, "fail", enforced=True):
        allowed = counted(result.settings.forgive, "missed gate")
        return "fail", f"An enforced gate failed in {forgiven}, but the suite forgives {allowed}."
    if advisory := _gated(result, "fail", enforced=False):
        return "fail", f"An advisory gate failed in {advisory}; no enforced gate failed."
    if reservations := _reservations(result):
        return "unsure", f"No gate failed, but {reservations}."
    if any(case.gates for case in result.cases) and result.complete:
        return "pass", "Passed: every gate was met."
    return "pass", "No gate failed." if not result.complete else "Done: no gate was set."


def _error_causes(result: Result) -> str:
    if unbuilt := [role for role, side in sides.roles(result).items() if side and side.fault]:
        return f"the {unbuilt[0]} could not be built"
    causes = [] if result.complete else ["the run is incomplete"]
    if new := sum(case.failure == "new" for case in result.cases):
        causes.append(
            counted(new, "failure" if result.kind == "run" and is_stored(result) else "new failure")
        )
    if mismatched := sum(case.verdict == "mismatch" for case in result.cases):
        causes.append(f"the sides did different work in {counted(mismatched, 'case')}")
    if not causes and {case.verdict for case in result.cases} == {"added", "removed"}:
        return "the sides have no case in common"
    return "; ".join(causes) or "no case gave a usable result"


def _failure_cause(result: Result) -> str:
    if failed := _gated(result, "fail", enforced=True):
        return f"an enforced gate failed in {failed}"
    if unsure := _gated(result, "unsure", enforced=True):
        return f"a gate is unsure in {unsure}, which --strict does not allow"
    return "an enforced gate failed"


def _reservations(result: Result) -> str:
    parts = []
    if unsure := sum(map(_is_unsure, result.cases)):
        parts.append(f"{counted(unsure, 'case')} {'is' if unsure == 1 else 'are'} unsure")
    if flaky := sum(map(verdicts.is_flaky, result.cases)):
        parts.append(f"{counted(flaky, 'case')} {'is' if flaky == 1 else 'are'} flaky")
    if empty := sum(map(verdicts.times_nothing, result.cases)):
        parts.append(f"{counted(empty, 'case')} may be timing nothing")
    if lost := sum(case.verdict in _NOT_COMPARED for case in result.cases):
        parts.append(f"{counted(lost, 'case')} gave no result")
    if lone := sum(case.verdict in ("added", "removed") for case in result.cases):
        parts.append(f"only one side has {counted(lone, 'case')}")
    if differing := sum(case.same_work == "differs" for case in result.cases):
        parts.append(f"the sides did different work in {counted(differing, 'case')}")
    return " and ".join(parts)


def _is_unsure(case: Case) -> bool:
    return verdicts.is_undecided(case) or verdicts.is_open(case) or verdicts.is_memory_open(case)


def _gated(result: Result, marker: Marker, *, enforced: bool) -> str:
    """`2 cases`, of those with such a gate. Empty for none."""
    count = sum(
        any((g.marker, g.enforced) == (marker, enforced) and applies(g, case) for g in case.gates)
        for case in result.cases
    )
    return counted(count, "case") if count else ""


def _tally(result: Result) -> str:
    """Slower and faster are counted apart, so that they never cancel."""
    counts = Counter(
        verdicts.NOT_YET
        if verdicts.is_pending(result, case)
        else verdicts.gate_verdict(case) or case.verdict or "measured"
        for case in result.cases
    )
    order = ["measured", *get_args(Verdict), *sorted(counts)]
    parts = ", ".join(f"{counts[word]} {word}" for word in dict.fromkeys(order) if counts[word])
    failures = Counter(case.failure for case in result.cases if case.failure)
    if result.kind == "diff" and failures:
        whose = ", ".join(f"{failures[f]} {word}" for f, word in _WHOSE.items() if failures[f])
        parts = parts.replace(" failed", f" failed ({whose})")
    return f"Of {counted(len(result.cases), 'case')}: {parts}." if parts else "There are no cases."
