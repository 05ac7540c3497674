"""The records of a calibration."""

from dataclasses import dataclass

from speedstats.results.records import Interval, Notice, Verdict


@dataclass(frozen=True, kw_only=True)
class RealRun:
    slowdown: float
    """Injected into the candidate: 0.05 makes its steps take 5% longer."""
    verdict: Verdict
    seconds: float
    passed: bool


@dataclass(frozen=True, kw_only=True)
class Replays:
    """Many runs of the stopping rule on the measured trials, drawn at random."""

    slowdown: float
    count: int
    verdicts: dict[Verdict, int]
    passed: int
    """How many passed the gate. A run stops then, even if its verdict is still `unsure`."""
    median_s: float


@dataclass(frozen=True, kw_only=True)
class Calibration:
    case: str
    target: str
    machine: str
    allocator: str
    tolerance: float
    run_budget_s: float
    """What each replayed run was allowed."""
    trials: int
    noise: float
    """The standard deviation of one trial's relative speed, on identical code."""
    bias: Interval
    """The relative speed of identical code, over all those trials."""
    real_runs: tuple[RealRun, ...]
    replays: tuple[Replays, ...]
    """The first is of identical code."""
    false_alarm_rate: float
    """Of the replays of identical code, those called slower."""
    smallest_slowdown: float | None
    """The smallest that 95% of replays caught."""
    warnings: tuple[Notice, ...] = ()


def is_biased(bias: Interval) -> bool:
    """Tell whether identical code was faster on one side, beyond what chance explains."""
    return bias.low is not None and bias.high is not None and not bias.low <= 1 <= bias.high
