"""Exporting a module to ONNX, once for each case, in a process that is never timed."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

from speedstats.core.digests import digest
from speedstats.measure.faults import SideFault, is_worth_retrying
from speedstats.measure.side_workloads import given_to, is_exported, loaded_by
from speedstats.measure.worker_pool import Export, ProcessKey, WorkerPool
from speedstats.plan.cases import PlannedCase
from speedstats.worker.protocol import Build, ExportOnnx, ExportWeights, ListUnread

MODEL = "model.onnx"


def export_all(pool: WorkerPool, cases: Sequence[PlannedCase]) -> Iterator[PlannedCase]:
    """Export those cases ahead of their trials. Each one is yielded as its export starts."""
    for role, setup in pool.setups.items():
        with exporter_of(pool, role) as exporter:
            for case in (each for each in cases if is_exported(setup, each.workload)):
                yield case
                _export(pool, role, case, exporter)


def exported(pool: WorkerPool, role: str, case: PlannedCase) -> Export | SideFault:
    with exporter_of(pool, role) as exporter:
        return _export(pool, role, case, exporter)


@contextlib.contextmanager
def exporter_of(pool: WorkerPool, role: str) -> Iterator[WorkerPool]:
    setup = pool.setups[role].exporter
    with pool.beside({role: setup} if setup else {}) as exporter:
        yield exporter


def _export(
    pool: WorkerPool, role: str, case: PlannedCase, exporter: WorkerPool
) -> Export | SideFault:
    setup, given = exporter.setups[role], given_to(pool.setups[role], case)
    if reason := _obstacle(given):
        return SideFault("unsupported", reason)
    name = loaded_by(setup, case.workload).name
    given.pop("provider", None)
    folder = setup.folder / digest(setup.workload or case.workload, sorted(given.items()))
    if known := pool.exports.get(folder):
        return known
    folder.mkdir(exist_ok=True)
    exporter.use(ProcessKey.of(case.workload, case.world_size))
    exporter.cases_served += 1
    build = Build(name, {**given, "device": "cpu", "execution": "eager"}, "eager")
    exporter.ask(role, build)
    for request in (ExportOnnx(str(folder / MODEL)), ExportWeights(str(folder))):
        exporter.ask(role, request)
    ranks = exporter.ask(role, ListUnread())
    found = Export(folder, frozenset(ranks[0])) if ranks else exporter.faults[role]
    if isinstance(found, Export) or not is_worth_retrying(found):
        pool.exports[folder] = found
    return found


def _obstacle(given: dict[str, Any]) -> str:
    if given["mode"] != "inference":
        return f"ONNX Runtime has no mode {given['mode']}. Use --mode inference."
    if given["dtype"] not in ("float32", "float16"):
        return f"A module is exported to ONNX in float32 or float16, not in {given['dtype']}."
    return ""
