"""Timing a case's start-up: its imports, and its first step with cold and with warm caches."""

import tempfile
from pathlib import Path
from typing import NamedTuple

from speedstats.core import clock
from speedstats.measure import single_shots
from speedstats.measure.attempt import Attempt, TrialRequest
from speedstats.measure.faults import SideFault
from speedstats.measure.readings import Reading, time_quantity
from speedstats.measure.single_shots import Shot
from speedstats.measure.trial import build, process_key
from speedstats.measure.worker_pool import WorkerPool
from speedstats.plan.cases import PlannedCase
from speedstats.plan.quantities import Quantity
from speedstats.worker.protocol import Time

IMPORT = "import_time"
_CACHES = ("cold", "cached")
_LATER_STEPS = 2
_LEAST_S = 1e-6


class _Start(NamedTuple):
    import_s: float
    build_s: float
    first_step_s: float
    later_step_s: float


def quantities(*, is_compiled: bool) -> list[Quantity]:
    """Compilation has a ratio only if every side compiles. Otherwise it is only shown."""
    return [
        time_quantity(IMPORT, is_default=True),
        time_quantity("build_time", is_default=False),
        *(time_quantity(f"first_step_{each}", is_default=True) for each in _CACHES),
        *(time_quantity(f"compile_{each}", is_default=is_compiled) for each in _CACHES),
    ]


def run_trial(pool: WorkerPool, request: TrialRequest) -> Attempt:
    faults: dict[str, SideFault] = {}

    def shoot(role: str) -> Shot | None:
        starts = []
        with tempfile.TemporaryDirectory(dir=pool.setups[role].folder) as caches:
            for _ in _CACHES:
                with pool.only([role], folder=Path(caches), keeps_tuning=True) as alone:
                    if not (start := _start(alone, role, request.planned)):
                        faults.update(alone.faults)
                        return None
                starts.append(start)
        return _shot(*starts)

    seed = request.conditions.settings.seed
    return Attempt.of(single_shots.take(shoot, [*pool.setups], 1, request.case, seed), faults)


def _start(pool: WorkerPool, role: str, case: PlannedCase) -> _Start | None:
    started = clock.now()
    pool.use(process_key(case))
    import_s = clock.now() - started
    built = build(pool, case)
    steps = [pool.ask(role, Time(steps=1)) for _ in range(1 + _LATER_STEPS)]
    if pool.faults:
        return None
    first_s, *later_s = (max(rank.seconds for rank in ranks) for ranks in steps)
    return _Start(import_s, max(rank.setup_s for rank in built[role]), first_s, min(later_s))


def _shot(*starts: _Start) -> Shot:
    seconds = [
        sum(each.import_s for each in starts) / len(starts),
        sum(each.build_s for each in starts) / len(starts),
        *(each.first_step_s for each in starts),
        *(max(each.first_step_s - each.later_step_s, _LEAST_S) for each in starts),
    ]
    found = zip(quantities(is_compiled=False), seconds, strict=True)
    return Shot(
        seconds=sum(map(sum, starts)),
        readings=[Reading(quantity=quantity, samples=(1000 * s,)) for quantity, s in found],
    )
