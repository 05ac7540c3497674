"""Two views of a case whose metric is not the step's time, such as a throughput.

How long a trial must be is a matter of its steps' times. The verdict is a matter of the metric,
which the estimators take as a cost. So a metric for which higher is better is inverted, and its
mean is the harmonic one, as a rate's must be.
"""

from collections.abc import Callable
from dataclasses import replace

from speedstats.method.statuses import map_sides, sides
from speedstats.results.records import Case, Interval, Trial

_SMALLEST = 1e-12


def as_times(case: Case) -> Case:
    """Return the case with its steps' times in place of its samples."""
    if not any(side.trials and side.trials[0].step_ms for side in sides(case).values()):
        return case
    return _map_trials(
        case,
        lambda t: replace(t, samples=t.step_ms, shared_samples=t.shared_step_ms, step_ms=()),
    )


def as_costs(case: Case) -> Case:
    """Return the case with samples of which lower is better."""
    if case.metric.better == "lower":
        return case
    return _map_trials(
        case,
        lambda trial: replace(
            trial,
            samples=tuple(map(_inverse, trial.samples)),
            shared_samples=tuple(map(_inverse, trial.shared_samples)),
        ),
    )


def from_cost(cost: float, case: Case) -> float:
    value = cost if case.metric.better == "lower" else _inverse(cost)
    return float(f"{value:.12g}") if value > 2 * _SMALLEST else 0


def interval_from_cost(cost: Interval, case: Case) -> tuple[float, float | None, float | None]:
    """Return the metric's estimate, and the lower and the upper end of its interval."""
    if cost.low is None or cost.high is None:
        return from_cost(cost.estimate, case), None, None
    low, high = sorted(from_cost(end, case) for end in (cost.low, cost.high))
    return from_cost(cost.estimate, case), low, high


def _inverse(value: float) -> float:
    return 1 / max(value, _SMALLEST)


def _map_trials(case: Case, change: Callable[[Trial], Trial]) -> Case:
    return map_sides(case, lambda _, side: replace(side, trials=tuple(map(change, side.trials))))
