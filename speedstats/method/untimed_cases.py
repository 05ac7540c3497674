"""Judging a case with one number for each side: its accuracy, or the largest batch that fits."""

from dataclasses import replace

from speedstats.method import statuses
from speedstats.method import verdict as rules
from speedstats.method.conditions import Conditions
from speedstats.results.records import Case, Interval


def is_untimed(case: Case) -> bool:
    return case.params.get("scenario", "performance") != "performance"


def judge(case: Case, conditions: Conditions) -> Case:
    verdict, failure = statuses.verdict(case, conditions)
    baseline, candidate, speed = case.baseline, case.candidate, None
    if verdict is None and baseline and baseline.status == candidate.status == "ok":
        if case.params["scenario"] == "accuracy":
            # An inaccurate side has already failed, so only ask whether anything was checked.
            was_checked = case.same_work == "checked" or candidate.value is not None
            verdict = "same" if was_checked and case.same_work != "differs" else "unsure"
        elif baseline.value and candidate.value:
            ratio = candidate.value / baseline.value
            speed = Interval(estimate=ratio)
            exact = Interval(estimate=ratio, low=ratio, high=ratio)
            verdict = rules.verdict(exact, conditions.settings.tolerance)
        else:
            verdict = "unsure"
    return replace(case, verdict=verdict, failure=failure, relative_speed=speed)
