"""One trial of one case: build it, give both sides the same state, check the work, and sample."""

import math
import statistics
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from speedstats.core import clock
from speedstats.measure import accuracy, same_work
from speedstats.measure.faults import SideFault
from speedstats.measure.meter import Meter
from speedstats.measure.same_work import Finding
from speedstats.measure.worker_pool import Bench, Group
from speedstats.method import trial as method
from speedstats.method.sampling import SamplingPlan
from speedstats.plan.cases import PlannedCase
from speedstats.results.records import Case, Notice, Result, SameWorkPolicy, Trial

_PLAIN_CALLABLE = Finding("unchecked", ("a plain callable is timed as it is.",))
_NEARLY_EMPTY_MS = 0.1
_MOST_EMPTY_STEPS = 1000


@dataclass(frozen=True, kw_only=True)
class Request:
    """What the method needs to plan a trial. The times are on `clock`."""

    case: Case
    """As it has been judged so far."""
    head: Result
    started: float
    """When the trial began, less its share of starting the processes."""
    share_s: float = math.inf
    deadline: float = math.inf


@dataclass(kw_only=True)
class Attempt:
    trials: Mapping[str, Trial] = field(default_factory=dict)
    values: Mapping[str, float] = field(default_factory=dict)
    """Of a case that is not timed."""
    notices: tuple[Notice, ...] = ()
    faults: Mapping[str, SideFault] = field(default_factory=dict)
    finding: Finding | None = None
    shape: list[int] | None = None
    check_s: float = 0
    """Time that later trials will not spend."""
    plan: SamplingPlan | None = None
    has_failed_on_one_core: bool = False


def run_trial(
    bench: Bench,
    case: PlannedCase,
    *,
    policy: SameWorkPolicy | None,
    state_folder: Path,
    request: Request,
) -> Attempt:
    """`policy` is None once the work has been checked. The bench must be in use for the case."""
    attempt = Attempt()
    built = build(bench, case)
    attempt.shape = next((ranks[0]["shape"] for ranks in built.values()), None)
    are_models = [ranks[0]["is_model"] for ranks in built.values()]
    if are_models == [True, True]:
        started = clock.now()
        listings = _equalize(bench, state_folder, is_first=policy is not None)
        if policy in ("require", "warn") and len(bench.teams) == 2:
            attempt.finding = same_work.check(bench, listings, str(case.given["device"]))
            attempt.check_s = clock.now() - started
    elif len(are_models) == 2 and policy in ("require", "warn"):
        attempt.finding = _PLAIN_CALLABLE
    inaccurate: Mapping[str, SideFault] = {}
    if case.scenario == "accuracy":
        attempt.values, inaccurate, attempt.notices = accuracy.check(bench, case)
    elif not (attempt.finding and attempt.finding.state == "differs" and policy == "require"):
        first_step_s = attempt.finding.first_step_s if attempt.finding else {}
        deadline = math.inf if request.head.settings.steps else request.deadline
        meter = Meter(bench, started=request.started + attempt.check_s, deadline=deadline)
        trials, attempt.plan = method.run_trial(meter, request.case, request.head, request.share_s)
        attempt.has_failed_on_one_core = meter.has_failed_on_one_core
        attempt.trials = {
            role: replace(
                trial,
                setup_s=max(rank["setup_s"] for rank in built[role]),
                first_step_s=first_step_s.get(role, trial.first_step_s),
                spare_cores=bench.teams[role].spare_cores,
                empty_step_ms=_empty_step_ms(bench, role, trial),
            )
            for role, trial in trials.items()
        }
    attempt.faults = {**inaccurate, **bench.faults}
    return attempt


def build(bench: Bench, case: PlannedCase) -> dict[str, list[Any]]:
    bench.cases_served += 1
    return bench.together(
        "build",
        lambda role: {
            "name": case.workload.name,
            "case": dict(case.given),
            "execution": case.params.get("execution", bench.setups[role].execution),
        },
    )


def group_of(case: PlannedCase) -> Group:
    return Group.of(case.workload, case.world_size)


def _empty_step_ms(bench: Bench, role: str, trial: Trial) -> float | None:
    if statistics.median(trial.samples) > _NEARLY_EMPTY_MS:
        return None
    ranks = bench.alone(role, "time_empty", count=min(trial.steps_per_sample, _MOST_EMPTY_STEPS))
    return 1000 * ranks[0] if ranks and ranks[0] else None


def _equalize(bench: Bench, folder: Path, *, is_first: bool) -> dict[str, list[Any]]:
    """Give both sides the state that the baseline had in the first trial, unless seeds did."""
    # Two frameworks never draw the same numbers, so no checksum is needed to tell that.
    may_agree = len({setup.target.framework for setup in bench.setups.values()}) == 1
    listings = (
        bench.together("list_state", lambda role: {"checksum": may_agree}) if is_first else {}
    )
    if len(listings) == 2 and not (may_agree and listings["baseline"] == listings["candidate"]):
        folder.mkdir(exist_ok=True)
        bench.alone("baseline", "export_state", folder=str(folder))
    if folder.exists() and len(bench.teams) == 2:
        bench.together("import_state", lambda role: {"folder": str(folder)})
    return listings
