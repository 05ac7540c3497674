"""The stopping rule run on trials that are drawn instead of measured."""

from collections.abc import Callable
from dataclasses import replace

from speedstats.judge import cases
from speedstats.results.records import Case, Gate, Measurement, Result, Trial

Draw = Callable[[Case], tuple[Trial, Trial]]
"""From the case so far, the baseline's and the candidate's next trial."""


def replay(draw: Draw, head: Result, most_trials: int, gate: Gate | None = None) -> Case:
    """The case as it stands when a run with those settings would have stopped."""
    gate = gate or Gate(kind="not_slower", limit=head.settings.tolerance, enforced=False)
    baseline = candidate = Measurement(status="ok")
    case = Case(id="replay", gates=(gate,), baseline=baseline, candidate=candidate)
    while len(candidate.trials) < most_trials and cases.needs_trial(case, head):
        first, second = draw(case)
        baseline = Measurement(status="ok", trials=(*baseline.trials, first))
        candidate = Measurement(status="ok", trials=(*candidate.trials, second))
        case = cases.judge_case(replace(case, baseline=baseline, candidate=candidate), head)
    return case
