"""The records of a calibration."""

from dataclasses import dataclass

from speedstats.results.records import Interval, Notice, Verdict


@dataclass(frozen=True, kw_only=True)
class RealRun:
    slowdown: float
    """This was injected into the candidate: 0.05 makes its steps take 5% longer."""
    verdict: Verdict
    seconds: float
    passed: bool


@dataclass(frozen=True, kw_only=True)
class Replays:
    """Many runs of the stopping rule on measured trials that are drawn at random (a bootstrap)."""

    slowdown: float
    count: int
    verdicts: dict[Verdict, int]
    passed: int
    """This many passed the gate. A run stops then, even if its verdict is still `unsure`."""
    median_s: float


@dataclass(frozen=True, kw_only=True)
class Calibration:
    case: str
    target: str
    machine: str
    allocator: str
    tolerance: float
    run_budget_s: float
    """This is the time that each replayed run was allowed."""
    trials: int
    noise: float
    """This is the standard deviation of one trial's relative speed, on identical code."""
    bias: Interval
    """This is the relative speed of identical code, over all the trials."""
    real_runs: tuple[RealRun, ...]
    replays: tuple[Replays, ...]
    """The first entry is for identical code."""
    false_alarm_rate: float
    """This is the share of the replays of identical code that were called slower."""
    smallest_slowdown: float | None
    """This is the smallest slowdown that 95% of the replays caught."""
    warnings: tuple[Notice, ...] = ()


def is_biased(bias: Interval) -> bool:
    """Tell whether identical code was faster on one side, beyond what chance explains."""
    return bias.low is not None and bias.high is not None and not bias.low <= 1 <= bias.high
