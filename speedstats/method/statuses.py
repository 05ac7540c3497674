"""The sides of a case, and its verdict where their statuses or their work decide it."""

from collections.abc import Callable, Set
from dataclasses import replace

from speedstats.method.conditions import Conditions
from speedstats.results.builds import work_settings
from speedstats.results.records import FAILED_STATUSES, Case, Failure, Measurement, Verdict


def sides(case: Case) -> dict[str, Measurement]:
    found = {"baseline": case.baseline, "candidate": case.candidate}
    return {role: side for role, side in found.items() if side}


def map_sides(case: Case, change: Callable[[str, Measurement], Measurement]) -> Case:
    """Return the case with each side replaced by `change(role, side)`."""
    baseline = change("baseline", case.baseline) if case.baseline else None
    return replace(case, baseline=baseline, candidate=change("candidate", case.candidate))


def without_trials(case: Case, numbers: Set[int]) -> Case:
    """Return the case without those trials, which are counted from zero."""

    def rest(role: str, side: Measurement) -> Measurement:
        return replace(side, trials=tuple(t for n, t in enumerate(side.trials) if n not in numbers))

    return map_sides(case, rest) if numbers else case


def is_skipped_on_purpose(case: Case) -> bool:
    """Tell whether every side chose not to run it, as a test does that needs a GPU."""
    return all(side.status == "skipped" for side in sides(case).values())


def is_on_accelerator(case: Case) -> bool:
    return case.params.get("device", "cpu") != "cpu"


def has_time_limit(case: Case) -> bool:
    return any(gate.kind == "max_time" for gate in case.gates)


def verdict(case: Case, conditions: Conditions) -> tuple[Verdict | None, Failure | None]:
    """Return the verdict and the kind of failure. The verdict is None if the values decide it."""
    baseline, candidate = case.baseline, case.candidate
    baseline_failed = baseline is not None and baseline.status in FAILED_STATUSES
    own: Failure = "known" if case.known_failure else "new"
    if candidate.status in FAILED_STATUSES:
        return "failed", "both" if baseline_failed and own == "new" else own
    if baseline_failed and candidate.status == "ok":
        return "failed", "fixed"
    if case.same_work == "differs" and case.same_work_policy == "require":
        return "mismatch", None
    if candidate.status == "unsupported" and baseline and baseline.status == "ok":
        return ("failed", own) if _are_builds_of_one(conditions) else ("skipped", None)
    if _lacks_case(candidate):
        return "removed", None
    if baseline and _lacks_case(baseline):
        return "added", None
    if any(side.status in ("unsupported", "skipped") for side in sides(case).values()):
        return "skipped", None
    return None, None


def _lacks_case(side: Measurement) -> bool:
    return side.status == "missing" and side.fault is not None


def _are_builds_of_one(conditions: Conditions) -> bool:
    a, b = conditions.baseline, conditions.candidate
    if not (a and b and work_settings(a) == work_settings(b)):
        return False
    return (a.framework, a.execution) == (b.framework, b.execution)
