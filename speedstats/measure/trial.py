"""One trial of one case: build it, give both sides the same state, check the work, and sample."""

import math
import statistics
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from speedstats.core import clock
from speedstats.measure import accuracy, same_work
from speedstats.measure.faults import SideFault
from speedstats.measure.same_work import SameWorkResult
from speedstats.measure.timer import WorkerTimer
from speedstats.measure.worker_pool import ProcessKey, WorkerPool
from speedstats.method import trial as method
from speedstats.method.conditions import Conditions
from speedstats.method.sampling import SamplingPlan
from speedstats.plan.cases import PlannedCase
from speedstats.results.records import Case, Notice, Trial
from speedstats.worker.protocol import (
    Build,
    Built,
    ExportWeights,
    ImportWeights,
    ListWeights,
    TimeEmptyStep,
    Weights,
)

_PLAIN_CALLABLE = SameWorkResult("unchecked", ("a plain callable is timed as it is.",))
_NEARLY_EMPTY_MS = 0.1
_MOST_EMPTY_STEPS = 1000


@dataclass(frozen=True, kw_only=True)
class TrialRequest:
    """The times are on `clock`."""

    planned: PlannedCase
    case: Case
    """The case, as it has been judged so far."""
    conditions: Conditions
    is_checked: bool
    """Whether an earlier trial has compared the sides' work."""
    weights_folder: Path
    started: float
    """When the trial began, less its share of starting the processes."""
    share_s: float = math.inf
    deadline: float = math.inf


@dataclass(kw_only=True)
class Attempt:
    """What one try at a trial gave. The mappings are by role."""

    trials: Mapping[str, Trial] = field(default_factory=dict)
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


def run_trial(pool: WorkerPool, request: TrialRequest) -> Attempt:
    """Build, check and time one case. Call `pool.use` first."""
    attempt, case = Attempt(), request.planned
    policy = "off" if request.is_checked else request.case.same_work_policy
    built = build(pool, case)
    attempt.shape = next((ranks[0].input_shape for ranks in built.values()), None)
    must_check = len(built) == 2 and policy != "off"
    if len(built) == 2 and all(ranks[0].has_weights for ranks in built.values()):
        started = clock.now()
        weights = _copy_weights(pool, request.weights_folder, is_first=not request.is_checked)
        if must_check and len(pool.groups) == 2:
            attempt.same_work = same_work.check(pool, weights, str(case.given["device"]))
            attempt.check_s = clock.now() - started
    elif must_check:
        attempt.same_work = _PLAIN_CALLABLE
    is_mismatch = policy == "require" and attempt.same_work and attempt.same_work.state == "differs"
    if case.scenario == "accuracy":
        attempt.values, attempt.faults, attempt.notices = accuracy.check(pool, case)
    elif not is_mismatch:
        _take_samples(pool, built, request, attempt)
    attempt.faults = {**attempt.faults, **pool.faults}
    return attempt


def build(pool: WorkerPool, case: PlannedCase) -> dict[str, list[Built]]:
    pool.cases_served += 1
    name, given, execution = case.workload.name, dict(case.given), case.params.get("execution")
    return pool.ask_each(
        {
            role: Build(name, given, str(execution or own.execution))
            for role, own in pool.setups.items()
        }
    )


def process_key(case: PlannedCase) -> ProcessKey:
    return ProcessKey.of(case.workload, case.world_size)


def _take_samples(
    pool: WorkerPool, built: Mapping[str, list[Built]], request: TrialRequest, attempt: Attempt
) -> None:
    first_step_s = attempt.same_work.first_step_s if attempt.same_work else {}
    deadline = math.inf if request.conditions.settings.steps else request.deadline
    timer = WorkerTimer(pool, started=request.started + attempt.check_s, deadline=deadline)
    trials, attempt.plan = method.run_trial(
        timer, request.case, request.conditions, request.share_s
    )
    attempt.has_failed_on_one_core = timer.has_failed_on_one_core
    attempt.trials = {
        role: replace(
            trial,
            setup_s=max(rank.setup_s for rank in built[role]),
            first_step_s=first_step_s.get(role, trial.first_step_s),
            spare_cores=pool.groups[role].spare_cores,
            empty_step_ms=_empty_step_ms(pool, role, trial),
        )
        for role, trial in trials.items()
    }


def _empty_step_ms(pool: WorkerPool, role: str, trial: Trial) -> float | None:
    if statistics.median(trial.samples) > _NEARLY_EMPTY_MS:
        return None
    ranks = pool.ask(role, TimeEmptyStep(min(trial.steps_per_sample, _MOST_EMPTY_STEPS)))
    return 1000 * ranks[0] if ranks and ranks[0] else None


def _copy_weights(pool: WorkerPool, folder: Path, *, is_first: bool) -> dict[str, list[Weights]]:
    """Give both sides the weights and inputs of the baseline's first trial, unless they agree."""
    # Two frameworks never draw the same numbers, so no checksum is needed to tell that.
    may_agree = len({setup.target.framework for setup in pool.setups.values()}) == 1
    weights = pool.ask_all(ListWeights(with_checksum=may_agree)) if is_first else {}
    if len(weights) == 2 and not (may_agree and weights["baseline"] == weights["candidate"]):
        folder.mkdir(exist_ok=True)
        pool.ask("baseline", ExportWeights(str(folder)))
    if folder.exists() and len(pool.groups) == 2:
        pool.ask_all(ImportWeights(str(folder)))
    return weights
