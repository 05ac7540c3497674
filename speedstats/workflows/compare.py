"""Comparing two targets, or measuring one, from options to a judged result."""

import contextlib
import importlib
import random
import threading
from collections.abc import Mapping
from pathlib import Path

from speedstats.errors import InputError
from speedstats.files import require_writable
from speedstats.measure import launch, machine
from speedstats.measure.bench import Bench
from speedstats.measure.launch import Setup
from speedstats.measure.turns import machine_turn
from speedstats.plan.cases import check_options
from speedstats.plan.options import Options, SideOptions
from speedstats.plan.sides import require_execution, resolve_sides
from speedstats.plan.workloads import parse_workloads
from speedstats.processes.children import scratch_folder
from speedstats.results.records import Result
from speedstats.targets.prepare import prepare_target
from speedstats.targets.spec import parse_spec
from speedstats.targets.target import Target
from speedstats.workflows.ledger import Ledger
from speedstats.workflows.planning import plan_run
from speedstats.workflows.progress import Progress
from speedstats.workflows.rounds import Rounds


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, with what had been measured by then."""

    def __init__(self, result: Result) -> None:
        self.result = result


def compare(options: Options, progress: Progress | None = None) -> Result:
    """Raises InputError for bad input, and Interrupted on Ctrl-C."""
    progress = progress or Progress()
    workloads = parse_workloads(options.workloads)
    check_options(options, workloads, machine.usable_cores())
    if options.out:
        require_writable(options.out)
    sides = resolve_sides(options)
    targets = _prepare(sides, options.install, progress)
    with machine_turn(progress.say), scratch_folder() as scratch, contextlib.closing(progress):
        setups = _setups(sides, targets, options, scratch)
        ledger = Ledger(options, setups)
        bench = Bench(setups, options.timeout_s, random.Random(ledger.head.settings.seed))
        # While the first workers start, the harness has nothing else to do.
        threading.Thread(target=importlib.import_module, args=["scipy.special"]).start()
        try:
            plan_run(bench, ledger, workloads, options, progress)
            Rounds(bench, ledger, options, scratch, progress).run()
        except KeyboardInterrupt:
            bench.clear()
            raise Interrupted(ledger.close(is_cut_short=True)) from None
        except InputError:
            ledger.save_if_measured()
            raise
        finally:
            bench.clear()
        return ledger.close(is_cut_short=False)


def _prepare(
    sides: Mapping[str, SideOptions], install: bool, progress: Progress
) -> dict[str, Target]:
    specs = {role: parse_spec(side.target or "") for role, side in sides.items()}
    # Before installing one side, refuse what is already known to be wrong with either.
    for role, side in sides.items():
        if framework := side.framework or specs[role].framework:
            require_execution(role, side.execution, framework)
    targets = {}
    for role, side in sides.items():
        targets[role] = prepare_target(
            specs[role], env=side.env, framework=side.framework, install=install, say=progress.say
        )
        require_execution(role, side.execution, targets[role].framework)
    return targets


def _setups(
    sides: Mapping[str, SideOptions], targets: Mapping[str, Target], options: Options, scratch: Path
) -> dict[str, Setup]:
    setups = {}
    # Names of equal length, since even the size of the environment can move a program's speed.
    for (role, side), name in zip(sides.items(), "ab", strict=False):
        (scratch / name).mkdir()
        setups[role] = Setup(
            target=targets[role],
            execution=side.execution or "eager",
            allocator=launch.usable_allocator(options.allocator),
            injected_slowdown=side.injected_slowdown,
            folder=scratch / name,
        )
    return setups
