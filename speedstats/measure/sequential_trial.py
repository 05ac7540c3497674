"""A trial in which each side's processes have the machine to themselves, one after the other."""

from dataclasses import replace
from pathlib import Path

from speedstats.measure.same_work import Finding
from speedstats.measure.trial import Attempt, Request, group_of, run_trial
from speedstats.measure.worker_pool import Bench
from speedstats.plan.cases import PlannedCase
from speedstats.results.records import Notice

NOTICE = Notice(
    code="apart",
    message="It ran out of memory beside the other side or under the steady allocator, and not "
    "alone. So whole processes took turns, on a CPU with the system allocator, which is noisier.",
    remedy="For narrower intervals, use a smaller batch or more memory.",
)
CONFIRMED = Notice(code="alone", message="It was tried again alone, in a fresh process.")
UNCHECKED = Finding("unchecked", ("the sides never ran side by side.",))


def run_apart(bench: Bench, case: PlannedCase, *, state_folder: Path, request: Request) -> Attempt:
    # The steady allocator's heap never shrinks, so it could itself be what does not fit.
    changes = {"allocator": "system"} if case.given["device"] == "cpu" else {}
    whole = Attempt()
    for role in bench.shuffled(bench.setups):
        first = next(iter(whole.trials.values()), None)
        if first:
            steps = len(first.samples) * first.steps_per_sample
            head = replace(request.head, settings=replace(request.head.settings, steps=steps))
            request = replace(request, head=head)
        with bench.aside([role], **changes) as alone:
            alone.use(group_of(case))
            own = run_trial(alone, case, policy=None, state_folder=state_folder, request=request)
        if first and own.trials:
            own.trials = {role: replace(own.trials[role], is_long=first.is_long)}
        whole = Attempt(
            trials={**whole.trials, **own.trials},
            values={**whole.values, **own.values},
            faults={**whole.faults, **own.faults},
            notices=(*whole.notices, *own.notices),
            plan=whole.plan or own.plan,
            shape=whole.shape or own.shape,
        )
    return whole
