"""Checking that a target's framework really imports, and which devices it can use."""

import random
from typing import NamedTuple

from speedstats.core import children
from speedstats.core.errors import InputError
from speedstats.measure.device_check import why_unusable
from speedstats.measure.launch import SideSetup
from speedstats.measure.worker_pool import NO_WORKLOAD, WorkerPool
from speedstats.targets.target import Target
from speedstats.worker.protocol import Describe

_IMPORT_TIMEOUT_S = 180
_ROLE = "candidate"


class Imported(NamedTuple):
    version: str
    counts: dict[str, int]
    """The number of accelerators of each kind that it sees."""
    unusable: tuple[str, str] | None
    """The cause and the way out, if it cannot compute on one of them."""


def check_import(target: Target) -> Imported:
    with children.scratch_folder() as folder:
        setup = SideSetup(
            target=target, execution="eager", allocator="system", injected_slowdown=0, folder=folder
        )
        pool = WorkerPool({_ROLE: setup}, _IMPORT_TIMEOUT_S, random.Random())
        with pool.only([_ROLE]) as alone:
            alone.use(NO_WORKLOAD)
            if not (ranks := alone.ask(_ROLE, Describe(import_framework=True))):
                raise InputError(alone.faults[_ROLE].fault.message.partition("\n")[0])
        facts = ranks[0].framework
        assert facts
        counts = {kind: len(names) for kind, names in facts.devices.items() if names}
        unusable = filter(None, (why_unusable(pool, _ROLE, kind) for kind in counts))
        return Imported(facts.version, counts, next(unusable, None))
