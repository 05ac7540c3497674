"""What a trial is asked to do, and what one try at it gave."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from speedstats.measure.faults import SideFault
from speedstats.measure.outputs import Outputs
from speedstats.measure.readings import Reading
from speedstats.measure.same_work import SameWorkResult
from speedstats.measure.single_shots import Shots
from speedstats.method.conditions import Conditions
from speedstats.method.sampling import SamplingPlan
from speedstats.plan.cases import PlannedCase
from speedstats.results.records import Case, Notice, Trial
from speedstats.worker.protocol import Built, Peak


@dataclass(frozen=True, kw_only=True)
class TrialRequest:
    """The times are on `clock`."""

    planned: PlannedCase
    case: Case
    """The case, as it has been judged so far."""
    conditions: Conditions
    is_checked: bool
    """Whether an earlier trial has compared the sides' work."""
    doubtful_outputs: Outputs | None = None
    """What a plain callable returned in the last trial, if the sides differed."""
    weights_folder: Path
    started: float
    """When the trial began, less its share of starting the processes."""
    share_s: float = math.inf
    deadline: float = math.inf


@dataclass(kw_only=True)
class Attempt:
    """What one try at a trial gave. The mappings are by role."""

    trials: Mapping[str, Trial] = field(default_factory=dict)
    """The times of the steps."""
    readings: Mapping[str, Sequence[Reading]] = field(default_factory=dict)
    """The other metrics of the same steps."""
    built: Mapping[str, Built] = field(default_factory=dict)
    unread: Mapping[str, set[str]] = field(default_factory=dict)
    """The keys of the case that a side's workload did not read."""
    peaks: Mapping[str, Peak] = field(default_factory=dict)
    values: Mapping[str, float] = field(default_factory=dict)
    """Each side's value, for a case that is not timed."""
    notices: tuple[Notice, ...] = ()
    faults: Mapping[str, SideFault] = field(default_factory=dict)
    same_work: SameWorkResult | None = None
    shape: list[int] | None = None
    check_s: float = 0
    """The time of the same-work check, which later trials will not spend."""
    plan: SamplingPlan | None = None
    has_failed_on_one_core: bool = False
    is_cramped: bool = False
    """Whether the sides together left the accelerator so little memory that they may be slower."""

    @staticmethod
    def of(taken: Mapping[str, Shots], faults: Mapping[str, SideFault]) -> "Attempt":
        return Attempt(
            trials={role: own.trial for role, own in taken.items()},
            readings={role: own.readings for role, own in taken.items()},
            peaks={r: Peak(own.peak_bytes, None) for r, own in taken.items() if own.peak_bytes},
            faults=dict(faults),
        )
