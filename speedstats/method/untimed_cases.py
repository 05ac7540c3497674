"""Judging a case that gives one number a side: its accuracy, or the largest batch that fits."""

from dataclasses import replace

from speedstats.method import statuses
from speedstats.method import verdict as rules
from speedstats.results.records import Case, Interval, Result


def is_untimed(case: Case) -> bool:
    return case.params.get("scenario", "performance") != "performance"


def judge(case: Case, result: Result) -> Case:
    verdict, failure = statuses.verdict(case, result)
    baseline, candidate, speed = case.baseline, case.candidate, None
    if verdict is None and baseline and baseline.status == candidate.status == "ok":
        if case.params["scenario"] == "accuracy":
            # An inaccurate side has failed by now. What is left is whether anything was checked.
            is_shown = case.same_work == "checked" or candidate.value is not None
            verdict = "same" if is_shown and case.same_work != "differs" else "unsure"
        elif baseline.value and candidate.value:
            ratio = candidate.value / baseline.value
            speed = Interval(estimate=ratio)
            verdict = rules.verdict(
                replace(speed, low=ratio, high=ratio), result.settings.tolerance
            )
        else:
            verdict = "unsure"
    return replace(case, verdict=verdict, failure=failure, relative_speed=speed)
