"""When a side is blamed for crashing. One failure is no evidence, since code can be flaky.

Each attempt is in fresh processes, so attempts are independent, as trials are.
"""

import math

from speedstats.method.conditions import Conditions
from speedstats.method.intervals import Design
from speedstats.results.records import Case, Measurement


def is_blamed(case: Case, role: str, conditions: Conditions) -> bool:
    """Tell whether that side's failures so far make it a failed side.

    Sides that are equally flaky fail and succeed in opposite ways n times running with a chance
    of at most 4^-n, which is the chance that sets the first look. A side that often succeeds is
    judged on its good trials, unless a sign test shows that the candidate brought the failures.
    """
    side: Measurement = getattr(case, role)
    confidence = conditions.settings.confidence
    successes = side.attempts - side.failures
    if side.failures >= Design(confidence=confidence).first_look * (successes + 1):
        return True
    is_beyond_chance = side.failures >= -math.log2(1 - confidence)
    return role == "candidate" and _only_candidate_failed(case) and is_beyond_chance


def is_suspect(case: Case) -> bool:
    """Tell whether the candidate alone is failing so often that a pass would be early."""
    failures, attempts = case.candidate.failures, case.candidate.attempts
    is_frequent = failures > 1 and attempts < Design().first_look * failures
    return is_frequent and _only_candidate_failed(case) and case.marker != "fail"


def _only_candidate_failed(case: Case) -> bool:
    return bool(case.baseline and not case.baseline.failures)


def is_flaky(side: Measurement) -> bool:
    return 0 < side.failures < side.attempts
