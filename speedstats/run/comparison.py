"""Comparing two targets, or measuring one, from options to a judged result."""

import contextlib
import importlib
import random
import threading
from collections.abc import Mapping
from pathlib import Path

from speedstats.core import clock
from speedstats.core.children import scratch_folder
from speedstats.core.errors import InputError
from speedstats.core.files import require_folder, require_writable
from speedstats.measure import launch
from speedstats.measure.launch import Setup
from speedstats.measure.machine_lock import machine_turn
from speedstats.measure.worker_pool import Bench
from speedstats.plan.job import Job, make_job
from speedstats.plan.options import Options
from speedstats.results import store
from speedstats.results.records import Result
from speedstats.run.crowded_start import make_room
from speedstats.run.memory_pass import measure_peaks
from speedstats.run.planning import likely_cases, plan_run
from speedstats.run.preparing import SideNotBuilt, prepare_sides
from speedstats.run.progress import Progress
from speedstats.run.provenance import warn_of_doubts
from speedstats.run.resume import resume
from speedstats.run.rounds import Rounds
from speedstats.run.state import Ledger
from speedstats.targets.target import Target


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, with what had been measured by then."""

    def __init__(self, result: Result) -> None:
        self.result = result


def compare(options: Options, progress: Progress | None = None, *, is_timed: bool = True) -> Result:
    """On this machine. Untimed, it only finds out the cases and the sides.

    Raises InputError for bad input, and Interrupted on Ctrl-C.
    """
    progress = progress or Progress()
    job, out = make_job(options), options.out
    likely = likely_cases(job)
    if out:
        require_writable(out)
    if options.profile:
        require_folder(options.traces)
    earlier = store.load(out) if out and options.resume and out.exists() else None
    # A build would spoil another run's times, so it too waits for its turn.
    with machine_turn(progress.say), scratch_folder() as scratch, contextlib.closing(progress):
        try:
            targets = prepare_sides(job, likely, progress)
        except SideNotBuilt as failure:
            if out and not earlier:
                store.save(failure.result, out)
            return failure.result
        setups = _setups(job, targets, scratch)
        ledger = Ledger(job, setups, out=None if earlier else out)
        bench = Bench(setups, options.timeout_s, random.Random(ledger.head.settings.seed))
        # While the first workers start, the harness has nothing else to do.
        importing = threading.Thread(target=importlib.import_module, args=["scipy.special"])
        importing.start()
        try:
            plan_run(bench, ledger, likely, progress)
            start_s = (clock.now() - ledger.started) / len(job.workloads)
            if not is_timed:
                return ledger.result()
            importing.join()
            make_room(bench, ledger, progress, earlier)
            if earlier and out:
                resume(ledger, earlier, out)
                ledger.out = out  # Until now, saving would have lost the earlier trials.
            measure_peaks(bench, ledger, progress)
            Rounds(bench, ledger, scratch, progress, start_s).run()
            warn_of_doubts(ledger, targets)
        except KeyboardInterrupt:
            bench.clear()
            raise Interrupted(ledger.close(is_cut_short=True)) from None
        except InputError:
            ledger.save_if_measured()
            raise
        finally:
            bench.clear()
            importing.join()  # SciPy fails loudly if it is still importing when Python exits.
        return ledger.close(is_cut_short=False)


def _setups(job: Job, targets: Mapping[str, Target], scratch: Path) -> dict[str, Setup]:
    setups = {}
    # Names of equal length, since even the size of the environment can move a program's speed.
    for (role, side), name in zip(job.sides.items(), "ab", strict=False):
        (scratch / name).mkdir()
        setups[role] = Setup(
            target=targets[role],
            execution=side.execution or "eager",
            allocator=launch.usable_allocator(job.options.allocator),
            injected_slowdown=side.injected_slowdown,
            threads=job.threads,
            memory_limit_bytes=job.options.memory_limit_bytes,
            folder=scratch / name,
        )
    return setups
