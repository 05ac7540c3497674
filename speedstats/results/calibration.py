"""The records of a calibration."""

from dataclasses import dataclass

from speedstats.results.records import Notice, Verdict


@dataclass(frozen=True, kw_only=True)
class RealRun:
    slowdown: float
    """Injected into the candidate: 0.05 makes its steps take 5% longer."""
    verdict: Verdict
    seconds: float


@dataclass(frozen=True, kw_only=True)
class Replays:
    """Many runs of the stopping rule on the measured trials, drawn at random."""

    slowdown: float
    count: int
    verdicts: dict[Verdict, int]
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
    real_runs: tuple[RealRun, ...]
    replays: tuple[Replays, ...]
    """The first is of identical code."""
    false_alarm_rate: float
    """Of the replays of identical code, those called slower."""
    smallest_slowdown: float | None
    """The smallest that 95% of replays caught."""
    warnings: tuple[Notice, ...] = ()
