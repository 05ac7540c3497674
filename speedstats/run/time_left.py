"""How long a run's open cases will probably still take, and what would shorten that."""

import math
from collections.abc import Sequence

from speedstats.method import forecast, stopping
from speedstats.method.conditions import Conditions
from speedstats.method.intervals import design_of
from speedstats.method.warnings import would_gain_from_one_thread
from speedstats.results.records import Case

_FORECAST_CASES = 10


def seconds_left(
    cases: Sequence[Case], conditions: Conditions, *, is_cautious: bool = False
) -> float | None:
    """Extrapolate from a few of the open cases. Return None while their trials show no spread."""
    fixed = design_of(conditions).fixed_trials
    timed = [case for case in cases if len(case.candidate.trials) >= (1 if fixed else 2)]
    known = timed[:: max(len(timed) // _FORECAST_CASES, 1)]
    total_s = 0.0
    for case in known:
        if fixed:
            more: float = fixed - len(case.candidate.trials)
        elif stopping.is_unsure(case):
            more = forecast.trials_to_settle(case, conditions, is_cautious=is_cautious) or math.inf
        else:
            more = 1
        total_s += more * (case.trial_s or 0)
    return total_s * len(cases) / len(known) if known else None


def advice(cases: Sequence[Case], conditions: Conditions) -> str:
    """Say whether one thread would help a run that will probably not settle."""
    opening = "At this noise, the run will probably not settle within its budget."
    if any(would_gain_from_one_thread(case, conditions) for case in cases):
        return f"{opening} --threads 1 should help: the sides could then share a core."
    reason = next((case.why_turns for case in cases if case.why_turns), None)
    if reason:
        return f"{opening} Raise --budget: --threads 1 would not help, since {reason}."
    return f"{opening} Raise --budget or --tolerance."
