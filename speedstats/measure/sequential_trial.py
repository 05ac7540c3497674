"""A trial in which each side's processes have the machine to themselves, one after the other."""

import itertools
import shutil
from dataclasses import replace

from speedstats.core import clock
from speedstats.measure import same_work
from speedstats.measure.attempt import Attempt, TrialRequest
from speedstats.measure.same_work import SameWorkResult
from speedstats.measure.trial import build, check_outputs, export_among, process_key, run_trial
from speedstats.measure.worker_pool import WorkerPool
from speedstats.results.records import Notice
from speedstats.worker.protocol import (
    ExportWeights,
    ImportWeights,
    ListOutputs,
    ListWeights,
    Observe,
    Output,
)

NOTICE = Notice(
    code="apart",
    message="It ran out of memory beside the other side or under the steady allocator, and not "
    "alone. So whole processes took turns, on a CPU with the system allocator, which is noisier.",
    remedy="For narrower intervals, use a smaller batch or more memory.",
)
AFTER_A_FAILURE = Notice(
    code=NOTICE.code,
    message="It failed while the other side held the accelerator too, and not alone. So whole "
    "processes took turns, which is noisier.",
    remedy="If the GPU admits only one process, --timing apart saves the first try.",
)
CRAMPED = Notice(
    code=NOTICE.code,
    message="The two sides nearly filled the accelerator's memory, which can slow either one. So "
    "whole processes took turns, which is noisier.",
    remedy=NOTICE.remedy,
)
CONFIRMED = Notice(code="alone", message="It was tried again alone, in a fresh process.")
UNCHECKED = SameWorkResult("unchecked", ("the sides never ran side by side.",))


def run_sequentially(pool: WorkerPool, request: TrialRequest) -> Attempt:
    # The steady allocator's heap never shrinks, so it could itself be what does not fit.
    changes = {"allocator": "system"} if request.planned.given["device"] == "cpu" else {}
    whole, started = Attempt(), clock.now()
    is_asked_for = request.conditions.settings.timing == "apart"
    changes = {} if is_asked_for else changes
    # The check needs more memory than a step, which on a CPU is known to be short.
    is_wanted = len(pool.setups) == 2 and request.case.same_work_policy != "off"
    must_check = is_wanted and not (request.is_checked or changes)
    returned: dict[str, list[Output]] = {}
    if must_check:
        whole.same_work, whole.check_s = _check(pool, request), clock.now() - started
        request = replace(request, started=request.started + whole.check_s)
    is_required = request.case.same_work_policy == "require"
    if is_required and whole.same_work and whole.same_work.state == "differs":
        return whole
    for role in pool.shuffled(pool.setups):
        first = next(iter(whole.trials.values()), None)
        if first:
            steps = len(first.samples) * first.steps_per_sample
            request = replace(request, conditions=request.conditions.under(steps=steps))
        with pool.only([role], **changes) as alone:
            alone.use(process_key(request.planned))
            own = run_trial(alone, request)
            is_plain = not any(each.has_weights for each in own.built.values())
            if is_plain and (must_check or request.doubtful_outputs):
                returned |= {r: ranks[0] for r, ranks in alone.ask_all(ListOutputs()).items()}
        if first and own.trials:
            own.trials = {role: replace(own.trials[role], is_long=first.is_long)}
        whole = Attempt(
            trials={**whole.trials, **own.trials},
            readings={**whole.readings, **own.readings},
            built={**whole.built, **own.built},
            values={**whole.values, **own.values},
            faults={**whole.faults, **own.faults},
            notices=(*whole.notices, *own.notices),
            plan=whole.plan or own.plan,
            shape=whole.shape or own.shape,
            same_work=whole.same_work,
            check_s=whole.check_s,
        )
    whole.same_work = whole.same_work or check_outputs(pool, request, returned)
    return whole


def _check(pool: WorkerPool, request: TrialRequest) -> SameWorkResult | None:
    """Have each side in turn see all that the check may ask for, with the baseline's weights."""
    weights, seen = {}, {}
    for role in pool.setups:
        with pool.only([role]) as alone:
            alone.use(process_key(request.planned))
            if not any(ranks[0].has_weights for ranks in build(alone, request.planned).values()):
                return None
            weights[role] = alone.ask(role, ListWeights(with_checksum=False))
            source = export_among(pool, request.planned) or request.weights_folder
            if role == "baseline" and source == request.weights_folder:
                source.mkdir(exist_ok=True)
                alone.ask(role, ExportWeights(str(source)))
            alone.ask(role, ImportWeights(str(source)))
            for frozen, jitter in itertools.product((False, True), repeat=2):
                asked = Observe(frozen=frozen, jitter=jitter)
                seen[role, asked] = ranks = alone.ask(role, asked)
                if jitter and not (ranks and ranks[0].can_freeze):
                    break
            if alone.faults:
                shutil.rmtree(request.weights_folder, ignore_errors=True)
                return None
    return same_work.check(lambda *key: seen[key], pool.setups, weights, request.planned)
