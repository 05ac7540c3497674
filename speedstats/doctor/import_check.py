"""Checking that a target's framework really imports, and which devices it sees."""

import random

from speedstats.core import children
from speedstats.core.errors import InputError
from speedstats.measure.launch import SideSetup
from speedstats.measure.worker_pool import ProcessKey, WorkerPool
from speedstats.plan.workloads import Workload
from speedstats.targets.target import Target
from speedstats.worker.protocol import Describe

_IMPORT_TIMEOUT_S = 180
_NOTHING = Workload(label="", source="", is_file=False, name="", kind="command")


def check_import(target: Target) -> tuple[str, dict[str, int]]:
    """Return the framework's version, and the number of accelerators of each kind."""
    with children.scratch_folder() as folder:
        setup = SideSetup(
            target=target, execution="eager", allocator="system", injected_slowdown=0, folder=folder
        )
        pool = WorkerPool({"candidate": setup}, _IMPORT_TIMEOUT_S, random.Random())
        try:
            pool.use(ProcessKey.of(_NOTHING, 1))
            if not (ranks := pool.ask("candidate", Describe(import_framework=True))):
                raise InputError(pool.faults["candidate"].fault.message.partition("\n")[0])
        finally:
            pool.clear()
    facts = ranks[0].framework
    assert facts
    return facts.version, {kind: len(names) for kind, names in facts.devices.items() if names}
