"""Judging a case from its samples and statuses, which a result file holds in full."""

import math
import statistics
from dataclasses import replace

from speedstats.judge import rules
from speedstats.results.records import (
    FAILED_STATUSES,
    Case,
    Failure,
    Interval,
    Measurement,
    Result,
    Verdict,
)
from speedstats.stats import intervals, means
from speedstats.stats.intervals import Design


def design_of(result: Result) -> Design:
    return Design(
        cases=max(result.plan.size if result.plan else len(result.cases), 1),
        confidence=result.settings.confidence,
        fixed_trials=result.settings.trials,
    )


def judge_case(case: Case, result: Result) -> Case:
    """The case with its values, verdict and markers. `result` gives the settings and sides."""
    design = design_of(result)
    logs = log_times(case)
    baseline = case.baseline and _valued(case.baseline, logs.get("baseline"), design)
    candidate = _valued(case.candidate, logs.get("candidate"), design)
    case = replace(case, baseline=baseline, candidate=candidate)
    verdict, failure = _without_times(case, result)
    speed = None
    if verdict is None and (ratios := _differences(logs)):
        speed = intervals.interval(ratios, design)
        verdict = rules.verdict(speed, result.settings.tolerance)
    time_ms = time_of(candidate) if speed or verdict is None else None
    gates = tuple(replace(gate, marker=rules.marker(gate, speed, time_ms)) for gate in case.gates)
    measured = speed or time_ms
    return replace(
        case,
        verdict=verdict,
        failure=failure,
        relative_speed=speed,
        confirmed=measured is not None and measured.low is not None,
        gates=gates,
        marker=rules.worst(gate.marker for gate in gates),
    )


def is_unsure(case: Case) -> bool:
    """Whether a judged case was timed, and its verdict or a gate is still open."""
    is_undecided = case.verdict == "unsure" or any(g.marker == "unsure" for g in case.gates)
    return is_undecided and _can_go_on(case) and bool(case.candidate.trials)


def needs_trial(case: Case, design: Design) -> bool:
    """The stopping rule, for a judged case."""
    if not _can_go_on(case):
        return False
    trials = len(case.candidate.trials)
    if design.fixed_trials:
        return trials < design.fixed_trials
    least = intervals.FEWEST_TRIALS if case.baseline else design.first_look
    return trials < least or (is_unsure(case) and trials < intervals.MOST_TRIALS)


def _can_go_on(case: Case) -> bool:
    return case.verdict != "mismatch" and not any(side.fault for side in sides(case).values())


def sides(case: Case) -> dict[str, Measurement]:
    found = {"baseline": case.baseline, "candidate": case.candidate}
    return {role: side for role, side in found.items() if side}


def log_times(case: Case) -> dict[str, list[float]]:
    """For each side that has a value, the logarithm of each trial's mean."""
    found = _trial_means(case)
    return dict(zip(found, means.log_times([*found.values()]), strict=True))


def log_speeds(case: Case) -> list[float]:
    """The logarithm of each trial's relative speed."""
    return _differences(log_times(case))


def stalling_side(case: Case) -> str | None:
    found = _trial_means(case)
    position = means.stalling_side([*found.values()])
    return None if position is None else [*found][position]


def _trial_means(case: Case) -> dict[str, list[means.Means]]:
    return {
        role: means.means(side.trials)
        for role, side in sides(case).items()
        if side.status == "ok" and side.trials
    }


def _differences(logs: dict[str, list[float]]) -> list[float]:
    return [a - b for a, b in zip(*logs.values(), strict=True)] if len(logs) == 2 else []


def time_of(side: Measurement) -> Interval | None:
    if side.value is None:
        return None
    return Interval(estimate=side.value, low=side.low, high=side.high)


def _valued(side: Measurement, logs: list[float] | None, design: Design) -> Measurement:
    if not logs:
        return replace(side, value=None, low=None, high=None, plain_mean=None)
    time = intervals.interval(logs, design)
    plain = statistics.fmean(math.fsum(t.samples) / len(t.samples) for t in side.trials)
    return replace(side, value=time.estimate, low=time.low, high=time.high, plain_mean=plain)


def _without_times(case: Case, result: Result) -> tuple[Verdict | None, Failure | None]:
    """The verdict, where statuses or the work decide it."""
    baseline, candidate = case.baseline, case.candidate
    baseline_failed = baseline is not None and baseline.status in FAILED_STATUSES
    if case.same_work == "differs" and case.same_work_policy == "require":
        return "mismatch", None
    if candidate.status in FAILED_STATUSES:
        return "failed", "both" if baseline_failed else "new"
    if baseline_failed and candidate.status == "ok":
        return "failed", "fixed"
    if candidate.status == "unsupported" and baseline and baseline.status == "ok":
        return ("failed", "new") if _are_builds_of_one(result) else ("skipped", None)
    if _lacks_case(candidate):
        return "removed", None
    if baseline and _lacks_case(baseline):
        return "added", None
    if any(side.status in ("unsupported", "skipped") for side in sides(case).values()):
        return "skipped", None
    return None, None


def _lacks_case(side: Measurement) -> bool:
    return side.status == "missing" and side.fault is not None


def _are_builds_of_one(result: Result) -> bool:
    a, b = result.baseline, result.candidate
    return bool(a and b and (a.framework, a.execution) == (b.framework, b.execution))
