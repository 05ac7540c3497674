"""Judging a case of any kind: timed here, stored by another tool, or not timed at all."""

from speedstats.judge import stored, untimed
from speedstats.method import judgement, stopping
from speedstats.results.records import Case, Result


def judge_case(case: Case, result: Result) -> Case:
    """Return the case with its values, verdict and markers. `result` gives the settings."""
    return (untimed.judge if untimed.is_untimed(case) else judgement.judge)(case, result)


def mark_case(case: Case, result: Result) -> Case:
    """Return the case with the verdict and markers that its intervals give."""
    if stored.is_stored(result):
        return stored.judge(case, result)
    return (untimed.judge if untimed.is_untimed(case) else judgement.mark)(case, result)


def needs_trial(case: Case, result: Result) -> bool:
    if untimed.is_untimed(case):
        return stopping.can_go_on(case) and case.candidate.status == "missing"
    return stopping.needs_trial(case, result)
