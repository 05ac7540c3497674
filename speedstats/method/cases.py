"""Judging a case of any kind: timed here, stored by another tool, or not timed at all."""

from speedstats.method import stopping, stored_cases, timed_cases, untimed_cases
from speedstats.method.conditions import Conditions
from speedstats.results.records import Case, Result


def judge_case(case: Case, conditions: Conditions) -> Case:
    """Return a measured case with its values, verdict and markers."""
    if untimed_cases.is_untimed(case):
        return untimed_cases.judge(case, conditions)
    return timed_cases.judge(case, conditions)


def mark_case(case: Case, result: Result) -> Case:
    """Return a case of a finished result with the verdict and markers that its intervals give."""
    return mark(case, Conditions.of(result))


def mark(case: Case, conditions: Conditions) -> Case:
    if stored_cases.is_stored(conditions):
        return stored_cases.judge(case, conditions)
    if untimed_cases.is_untimed(case):
        return untimed_cases.judge(case, conditions)
    return timed_cases.mark(case, conditions)


def needs_trial(case: Case, conditions: Conditions) -> bool:
    if untimed_cases.is_untimed(case):
        return stopping.can_go_on(case) and case.candidate.status == "missing"
    return stopping.needs_trial(case, conditions)
