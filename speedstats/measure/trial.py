"""One trial of one case: build it, give both sides the same state, check the work, and sample."""

import math
import statistics
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from speedstats.core import clock, gpus
from speedstats.core.gpus import Gpu
from speedstats.frameworks import find_framework
from speedstats.measure import accuracy, exports, outputs, readings, same_work, single_shots
from speedstats.measure.attempt import Attempt, TrialRequest
from speedstats.measure.faults import SideFault
from speedstats.measure.gpu_watch import GpuWatch, is_nearly_full
from speedstats.measure.readings import Reading
from speedstats.measure.same_work import SameWorkResult
from speedstats.measure.side_workloads import given_to, is_exported, loaded_by, running_onnx
from speedstats.measure.single_shots import Shot
from speedstats.measure.timer import WorkerTimer, report_of
from speedstats.measure.worker_pool import Export, ProcessKey, WorkerPool
from speedstats.method import trial as method
from speedstats.plan.cases import PlannedCase
from speedstats.results.records import Trial
from speedstats.worker.protocol import (
    Build,
    Built,
    ExportWeights,
    Finish,
    ImportWeights,
    ListOutputs,
    ListUnread,
    ListWeights,
    PeakMemory,
    Time,
    TimeEmptyStep,
    Weights,
)

_NEARLY_EMPTY_MS = 0.1
_MOST_EMPTY_STEPS = 1000


def run_trial(pool: WorkerPool, request: TrialRequest) -> Attempt:
    """Build, check and time one case. Call `pool.use` first."""
    attempt, case = Attempt(), request.planned
    policy = "off" if request.is_checked else request.case.same_work_policy
    built = build(pool, case)
    attempt.shape = next((ranks[0].input_shape for ranks in built.values()), None)
    must_check = len(built) == 2 and policy != "off"
    has_weights = all(ranks[0].has_weights for ranks in built.values())
    if has_weights:
        started = clock.now()
        weights = _copy_weights(pool, request)
        if must_check and len(pool.groups) == 2:
            attempt.same_work = same_work.check(pool.ask, pool.setups, weights, case)
            attempt.check_s = clock.now() - started
    is_mismatch = policy == "require" and attempt.same_work and attempt.same_work.state == "differs"
    if case.scenario == "accuracy":
        attempt.values, attempt.faults, attempt.notices = accuracy.check(pool, case)
    elif any(ranks[0].is_single_shot for ranks in built.values()):
        attempt = _take_one_step(pool, request)
    elif not is_mismatch:
        _take_samples(pool, built, request, attempt)
    if not has_weights and any(ranks[0].has_weights for ranks in built.values()):
        attempt.same_work = outputs.ONE_HAS_INPUTS if must_check else None
    elif not has_weights and (must_check or request.doubtful_outputs):
        found = {role: ranks[0] for role, ranks in pool.ask_all(ListOutputs()).items()}
        attempt.same_work = check_outputs(pool, request, found)
    attempt.built = {role: ranks[0] for role, ranks in built.items()}
    if not request.is_checked and not case.workload.is_program:
        attempt.unread = _unread(pool, case)
    if case.workload.kind == "pytest":
        pool.ask_all(Finish())
    attempt.faults = {**attempt.faults, **pool.faults}
    return attempt


def first_readings(pool: WorkerPool, case: PlannedCase) -> dict[str, list[Reading]]:
    """Build a case and run one step, to learn which metrics each side gives."""
    build(pool, case)
    return {
        role: readings.from_reports([report_of(ranks)], [], is_declared=case.takes_metrics)
        for role, ranks in pool.ask_all(Time(steps=1)).items()
    }


def build(pool: WorkerPool, case: PlannedCase) -> dict[str, list[Built]]:
    pool.cases_served += 1
    # A case that is not in a family yet may be about to join one.
    times_items = any(case.family.members) if case.family else case.takes_metrics
    requests = {}
    for role, own in pool.setups.items():
        workload, framework = loaded_by(own, case.workload), find_framework(own.target.framework)
        export = _export_of(pool, role, case)
        if isinstance(export, SideFault):
            pool.fail(role, export)
        elif export:
            workload = running_onnx(workload, export.folder / exports.MODEL)
        execution = str(case.params.get("execution") or own.execution)
        if execution == "compile" and framework and framework.is_compiler:
            execution = "eager"  # It compiles in any case.
        given = given_to(own, case)
        loop = "classic" if given["device"] == "cpu" else own.loop
        if export:  # The file has the shapes and types that the module's inputs had.
            given |= {"batch_size": None, "input_shape": None, "dtype": "float32"}
        requests[role] = Build(case.test or workload.name, given, execution, times_items, loop)
    return pool.ask_each(requests)


def process_key(case: PlannedCase) -> ProcessKey:
    return ProcessKey.of(case.workload, case.world_size)


def _take_samples(
    pool: WorkerPool, built: Mapping[str, list[Built]], request: TrialRequest, attempt: Attempt
) -> None:
    # The check's step was the first, unless it only ran a prompt that the step generates from.
    checked = None if request.planned.given["mode"] == "generate" else attempt.same_work
    first_step_s = checked.first_step_s if checked else {}
    deadline = math.inf if request.conditions.settings.steps else request.deadline
    watched = watched_gpus(pool, request.planned)
    watch = GpuWatch(watched)
    timer = WorkerTimer(pool, watch, started=request.started + attempt.check_s, deadline=deadline)
    trials, attempt.plan = method.run_trial(
        timer, request.case, request.conditions, request.share_s
    )
    watch.end()
    if len(trials) == 2 and request.planned.given["device"] != "cpu":
        ranks = [rank for own in pool.ask_all(PeakMemory()).values() for rank in own]
        attempt.is_cramped = is_nearly_full(watched) or any(r.allocation_retries for r in ranks)
    attempt.has_failed_on_one_core = timer.has_failed_on_one_core
    attempt.trials = {
        role: replace(
            watch.added_to(trial, role),
            setup_s=max(rank.setup_s for rank in built[role]),
            first_step_s=first_step_s.get(role, trial.first_step_s),
            spare_cores=pool.groups[role].spare_cores,
            empty_step_ms=_empty_step_ms(pool, role, trial),
        )
        for role, trial in trials.items()
        if role in pool.groups
    }
    is_declared = request.planned.takes_metrics
    attempt.readings = {
        role: readings.from_reports(*timer.reports(role, trial), is_declared=is_declared)
        for role, trial in trials.items()
    }


def watched_gpus(pool: WorkerPool, case: PlannedCase) -> tuple[Gpu, ...]:
    own = next(iter(pool.setups.values())).gpus
    return own[: case.world_size] if case.given["device"] == gpus.KIND else ()


def _take_one_step(pool: WorkerPool, request: TrialRequest) -> Attempt:
    def shoot(role: str) -> Shot | None:
        ranks = pool.ask(role, Time(1, pool.setups[role].injected_slowdown))
        return Shot(seconds=ranks[0].seconds, cpu_s=ranks[0].cpu_s) if ranks else None

    seed = request.conditions.settings.seed
    return Attempt.of(single_shots.take(shoot, [*pool.groups], 1, request.case, seed), {})


def check_outputs(
    pool: WorkerPool, request: TrialRequest, found: outputs.Outputs
) -> SameWorkResult | None:
    if len(found) < 2:
        return None
    checked = outputs.check(
        found,
        request.doubtful_outputs,
        str(request.planned.given["device"]),
        is_one_framework=len({setup.target.framework for setup in pool.setups.values()}) == 1,
    )
    # A test has assertions of its own, so that it goes unchecked is not worth a note.
    is_quiet = request.planned.workload.kind == "pytest" and checked.state == "unchecked"
    return replace(checked, notes=()) if is_quiet else checked


def _empty_step_ms(pool: WorkerPool, role: str, trial: Trial) -> float | None:
    if statistics.median(trial.samples) > _NEARLY_EMPTY_MS:
        return None
    ranks = pool.ask(role, TimeEmptyStep(min(trial.steps_per_sample, _MOST_EMPTY_STEPS)))
    return 1000 * ranks[0] if ranks and ranks[0] else None


def export_among(pool: WorkerPool, case: PlannedCase) -> Path | None:
    """Return the folder of the first side's ONNX file, if any side that is still in has one."""
    found = (_export_of(pool, role, case) for role in pool.setups)
    return next((each.folder for each in found if isinstance(each, Export)), None)


def _export_of(pool: WorkerPool, role: str, case: PlannedCase) -> Export | SideFault | None:
    is_needed = role not in pool.faults and is_exported(pool.setups[role], case.workload)
    return exports.exported(pool, role, case) if is_needed else None


def _copy_weights(pool: WorkerPool, request: TrialRequest) -> dict[str, list[Weights]]:
    """Give both sides the weights and inputs of the baseline's first trial, unless they agree.

    An ONNX file's weights cannot be changed, so if there is one, the other side takes those.
    """
    folder, roles = request.weights_folder, [*pool.groups]
    # Two frameworks never draw the same numbers, so no checksum is needed to tell that.
    may_agree = len({setup.target.framework for setup in pool.setups.values()}) == 1
    is_first = len(roles) == 2 and not request.is_checked
    weights = pool.ask_all(ListWeights(with_checksum=may_agree)) if is_first else {}
    if export := export_among(pool, request.planned):
        folder = export
    elif len(weights) == 2 and not (may_agree and weights["baseline"] == weights["candidate"]):
        folder.mkdir(exist_ok=True)
        pool.ask("baseline", ExportWeights(str(folder)))
    if export or (folder.exists() and not pool.faults):
        pool.ask_all(ImportWeights(str(folder)))
    return weights


def _unread(pool: WorkerPool, case: PlannedCase) -> dict[str, set[str]]:
    found = {role: set(ranks[0]) for role, ranks in pool.ask_all(ListUnread()).items()}
    for role in found:
        if isinstance(export := _export_of(pool, role, case), Export):
            found[role] &= export.unread
    return found
