"""How far into a process's life the next trial must go.

Short trials give the most precision for their time, but never meet a step that is slow once in
fifty. So no case passes without two long ones, and all are long while long ones tell another story.
"""

import math

from speedstats.judge import cases, rules
from speedstats.results.records import Case, Interval, Result

LONGEST_S = 15.0
_BUDGET_SHARE = 0.1
_FIRST_SHARE = 0.2


def long_s(result: Result) -> float:
    """The most seconds that a long trial samples for."""
    share_s = (result.settings.budget_s or math.inf) / cases.design_of(result).cases
    return min(_BUDGET_SHARE * share_s, LONGEST_S)


def next_s(case: Case, result: Result) -> float:
    """The seconds that the next trial should sample for, at least."""
    trials, design = len(case.candidate.trials), cases.design_of(result)
    if not trials:
        return _FIRST_SHARE * long_s(result)
    owed = cases.long_trials_owed(case, result)
    is_late = trials >= min(design.first_look, (design.fixed_trials or math.inf) - owed)
    if not cases.is_unsure(case):
        is_long = owed > 0
    else:
        is_due = owed > 0 and (_leans_to_pass(case) or cases.stalling_side(case) is not None)
        is_long = is_late and (is_due or _is_in_doubt(case, result))
    return long_s(result) if is_long else 0


def _leans_to_pass(case: Case) -> bool:
    return "fail" not in _markers_at(case, _estimate(case), case.candidate.value)


def _is_in_doubt(case: Case, result: Result) -> bool:
    if cases.has_stalls_beyond_short_trials(case):
        return True
    speed, time_ms = _estimate(case), case.candidate.value
    opinions, band = cases.second_opinions(case), math.log1p(result.settings.tolerance)
    gaps = [math.log(other / speed) for other, _ in opinions if other and speed]
    if not any(trial.is_long for trial in case.candidate.trials):
        # It leans to fail. One spike of the machine's is no reason to spend long trials on that.
        return max(gaps, default=0) > 2 * band
    markers = _markers_at(case, speed, time_ms)
    return any(abs(gap) > band for gap in gaps) or any(
        _markers_at(case, *opinion) != markers for opinion in opinions
    )


def _estimate(case: Case) -> float | None:
    return case.relative_speed.estimate if case.relative_speed else None


def _markers_at(case: Case, speed: float | None, time_ms: float | None) -> list[str]:
    """If those values were exact."""
    exact = [Interval(estimate=v, low=v, high=v) if v else None for v in (speed, time_ms)]
    return [rules.marker(gate, *exact) for gate in cases.timed_gates(case)]
