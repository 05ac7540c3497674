"""A trial in which each side's processes have the machine to themselves, one after the other."""

from dataclasses import replace

from speedstats.measure.attempt import Attempt, TrialRequest
from speedstats.measure.same_work import SameWorkResult
from speedstats.measure.trial import process_key, run_trial
from speedstats.measure.worker_pool import WorkerPool
from speedstats.results.records import Notice

NOTICE = Notice(
    code="apart",
    message="It ran out of memory beside the other side or under the steady allocator, and not "
    "alone. So whole processes took turns, on a CPU with the system allocator, which is noisier.",
    remedy="For narrower intervals, use a smaller batch or more memory.",
)
CONFIRMED = Notice(code="alone", message="It was tried again alone, in a fresh process.")
UNCHECKED = SameWorkResult("unchecked", ("the sides never ran side by side.",))


def run_sequentially(pool: WorkerPool, request: TrialRequest) -> Attempt:
    # The steady allocator's heap never shrinks, so it could itself be what does not fit.
    changes = {"allocator": "system"} if request.planned.given["device"] == "cpu" else {}
    whole = Attempt()
    for role in pool.shuffled(pool.setups):
        first = next(iter(whole.trials.values()), None)
        if first:
            steps = len(first.samples) * first.steps_per_sample
            request = replace(request, conditions=request.conditions.under(steps=steps))
        with pool.only([role], **changes) as alone:
            alone.use(process_key(request.planned))
            own = run_trial(alone, request)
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
        )
    return whole
