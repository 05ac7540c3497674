"""Comparing two targets, or measuring one, from options to a judged result."""

import contextlib
import importlib
import random
import threading
from pathlib import Path

from speedstats.core import clock
from speedstats.core.children import scratch_folder
from speedstats.core.errors import InputError
from speedstats.core.files import require_folder, require_writable
from speedstats.core.text import listed
from speedstats.measure.exports import export_all
from speedstats.measure.worker_pool import WorkerPool
from speedstats.plan.cases import PlannedCase
from speedstats.plan.job import make_job
from speedstats.plan.options import Options
from speedstats.results import store
from speedstats.results.records import Notice, Result
from speedstats.run.changed_paths import untouched_workloads
from speedstats.run.crowded_start import wait_for_free_cores, wait_for_free_gpus
from speedstats.run.fairness import warn_of_eager_against_compiler
from speedstats.run.memory_pass import measure_peaks
from speedstats.run.planning import likely_cases, plan_run
from speedstats.run.preparing import SideNotBuilt, prepare_sides
from speedstats.run.progress import Progress
from speedstats.run.provenance import warn_of_provenance
from speedstats.run.resume import resume
from speedstats.run.rounds import Rounds
from speedstats.run.setups import side_records, side_setups
from speedstats.run.state import RunState, skipped_result
from speedstats.run.turn import turn_for


class Interrupted(KeyboardInterrupt):
    """The user pressed Ctrl-C. The result holds what had been measured by then."""

    def __init__(self, result: Result) -> None:
        self.result = result


def compare(options: Options, progress: Progress | None = None, *, is_timed: bool = True) -> Result:
    """Run a comparison on this machine. If it is not timed, only plan the cases.

    Raise InputError for bad input, and Interrupted on Ctrl-C.
    """
    progress = progress or Progress()
    job, out = make_job(options), options.out
    likely = likely_cases(job)
    if out:
        require_writable(out)
    untouched = untouched_workloads(job, progress.say)
    if len(untouched) == len(job.workloads):
        return _saved(skipped_result(job, f"none of the paths of {_named(untouched)} changed"), out)
    if untouched:
        job = job.without(untouched)
        likely = likely_cases(job)
    if options.profile:
        require_folder(options.traces)
    earlier = store.load(out) if out and options.resume and out.exists() else None
    # A build would spoil another run's times, so it too waits for its turn.
    with (
        turn_for(job, progress.say) as turn,
        scratch_folder() as scratch,
        contextlib.closing(progress),
    ):
        try:
            prepared = prepare_sides(job, likely, progress)
        except SideNotBuilt as failure:
            return _saved(failure.result, None if earlier else out)
        setups = side_setups(job, prepared, scratch, turn)
        state = RunState(job, side_records(job, setups), out=None if earlier else out)
        if untouched:
            message = f"Skipped, since none of their paths changed: {_named(untouched)}."
            state.warn(Notice(code="untouched", message=message))
        pool = WorkerPool(setups, options.timeout_s, random.Random(state.settings.seed))
        # While the first workers start, the harness has nothing else to do.
        importing = threading.Thread(target=importlib.import_module, args=["scipy.special"])
        importing.start()
        try:
            plan_run(pool, state, likely, progress)
            start_s = (clock.now() - state.started) / len(job.workloads)
            if not is_timed:
                return state.result()
            importing.join()
            _export(pool, state, progress)
            if any(_may_time_cpu(entry.planned) for entry in state.entries):
                waited = clock.now()
                turn.take_machine()
                state.leave_out_of_duration(clock.now() - waited)
            wait_for_free_gpus(pool, state, progress)
            wait_for_free_cores(pool, state, progress, earlier)
            if earlier and out:
                resume(state, earlier, out)
            measure_peaks(pool, state, progress)
            Rounds(pool, state, scratch, progress, start_s).run()
            warn_of_provenance(state, prepared.targets)
            warn_of_eager_against_compiler(state)
        except KeyboardInterrupt:
            pool.clear()
            raise Interrupted(state.close(is_cut_short=True)) from None
        except InputError:
            state.save_if_measured()
            raise
        finally:
            pool.clear()
            importing.join()  # SciPy fails loudly if it is still importing when Python exits.
        return state.close(is_cut_short=False)


def _may_time_cpu(case: PlannedCase) -> bool:
    return case.given["device"] == "cpu" or case.workload.kind in ("loader", "pytest")


def _export(pool: WorkerPool, state: RunState, progress: Progress) -> None:
    """Like installing, exporting to ONNX costs no budget."""
    started = clock.now()
    timed = [e.planned for e in state.entries if not e.case.candidate.fault]
    for case in export_all(pool, [each for each in timed if each.scenario != "largest_batch"]):
        progress.show(f"Exporting {case.id} to ONNX")
    state.leave_out_of_duration(clock.now() - started)


def _saved(result: Result, out: Path | None) -> Result:
    if out:
        store.save(result, out)
    return result


def _named(labels: list[str]) -> str:
    return listed(labels, 10)
