"""Asking the sides what they imported and what form a workload has, before cases are planned."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import cast

from speedstats.core.digests import digest
from speedstats.core.errors import InputError
from speedstats.measure.exports import exporter_of
from speedstats.measure.faults import SideFault, is_worth_retrying
from speedstats.measure.side_workloads import is_exported, loaded_by
from speedstats.measure.worker_pool import ProcessKey, WorkerPool
from speedstats.method.intervals import Design
from speedstats.plan.cases import Form
from speedstats.plan.workloads import Workload
from speedstats.worker.protocol import Describe, Description, Inspect, ListImports, ListTests


@dataclass(frozen=True, kw_only=True)
class WorkloadProbe:
    form: Form
    shape: list[int] | None = None
    """The shape of the input, if the workload makes its own."""
    hashes: Mapping[str, str | None] = field(default_factory=dict)
    forms: Mapping[str, Form] = field(default_factory=dict)
    """The form on each side that could tell it."""
    faults: Mapping[str, SideFault] = field(default_factory=dict)
    """This is filled only if every side failed, so that there is nothing to try again. Tests
    cannot be listed unless every side has collected its own, so for them one side is enough."""
    takes_metrics: bool = False
    tests: Mapping[str, Mapping[str, str | None]] = field(default_factory=dict)
    """For each role, the hash of each test's file by the test's name."""


def probe_workload(pool: WorkerPool, workload: Workload, world_size: int) -> WorkloadProbe:
    if workload.kind == "pytest":
        return _probe_tests(pool, workload)
    if workload.kind == "command":
        pool.use(ProcessKey.of(workload, world_size))
        hashes = {r: digest((own.workload or workload).source) for r, own in pool.setups.items()}
        return WorkloadProbe(form="callable", hashes=hashes)
    exported = [role for role, own in pool.setups.items() if is_exported(own, workload)]
    if len(exported) == len(pool.setups):
        with exporter_of(pool, exported[-1]) as exporter:
            probe = probe_workload(exporter, workload, world_size)
        pool.use(ProcessKey.of(workload, world_size))
        return replace(
            probe,
            hashes=dict.fromkeys(exported, probe.hashes.get(exported[-1])),
            faults={role: fault for role in exported for fault in probe.faults.values()},
        )
    requests = {
        role: Inspect(loaded_by(own, workload).name)
        for role, own in pool.setups.items()
        if role not in exported
    }
    # As in a trial, it takes several failures to tell a broken workload from a flaky one.
    for _ in range(Design().first_look):
        pool.use(ProcessKey.of(workload, world_size))
        inspected = pool.ask_each(requests)
        if inspected or not any(map(is_worth_retrying, pool.faults.values())):
            break
    if not inspected:
        faults = dict(pool.faults)
        if all(fault.status == "missing" for fault in faults.values()):
            raise InputError(faults[[*requests][-1]].fault.message)
        faults = dict.fromkeys(exported, next(iter(faults.values()))) | faults
        return WorkloadProbe(form="case" if workload.is_built_in else "callable", faults=faults)
    forms = {role: ranks[0] for role, ranks in inspected.items()}
    # An ONNX file takes whatever shape the other side's workload has.
    leading = [
        own for r, own in forms.items() if (pool.setups[r].workload or workload).kind != "onnx"
    ]
    first = min(leading or forms.values(), key=lambda each: each.form != "case")
    return WorkloadProbe(
        form=cast(Form, first.form),
        shape=first.input_shape,
        hashes={r: own.source_hash for r, own in (dict.fromkeys(exported, first) | forms).items()},
        forms={role: cast(Form, own.form) for role, own in forms.items()},
        takes_metrics=any(ranks[0].takes_metrics for ranks in inspected.values()),
    )


def _probe_tests(pool: WorkerPool, workload: Workload) -> WorkloadProbe:
    for _ in range(Design().first_look):
        pool.use(ProcessKey.of(workload, 1))
        tests = {role: ranks[0] for role, ranks in pool.ask_all(ListTests()).items()}
        if not any(map(is_worth_retrying, pool.faults.values())):
            break
    is_broken = any(fault.status != "missing" for fault in pool.faults.values())
    if not (tests or is_broken):
        cause = pool.faults["candidate"].fault.message
        raise InputError(f"{workload.label} has nothing to run. {cause}")
    return WorkloadProbe(
        form="callable", tests=tests, faults=dict(pool.faults) if is_broken else {}
    )


def describe_sides(
    pool: WorkerPool, source: str, *, import_framework: bool
) -> dict[str, Description]:
    """Return what each side has really imported. Raise InputError if that is another build."""
    replies = pool.ask_all(Describe(import_framework))
    described = {role: ranks[0] for role, ranks in replies.items()}
    for role, found in described.items():
        if found.framework:
            _require_own_build(pool, role, found.framework.path)
            pool.preloaded.add((role, source))
    return described


def imported_files(pool: WorkerPool, role: str) -> dict[str, Path]:
    """Return each imported module's file. A side that has failed gives none."""
    ranks = pool.ask(role, ListImports())
    return {name: Path(file) for name, file in ranks[0].items()} if ranks else {}


def _require_own_build(pool: WorkerPool, role: str, path: str) -> None:
    target = pool.setups[role].target
    root = os.path.realpath(target.root) if target.root else None
    # uv may link single files to its cache, but never folders.
    if root and os.path.commonpath([root, os.path.realpath(path)]) != root:
        raise InputError(
            f"The {role} imported {target.framework} from {path}, not from {target.spec}. "
            "Take that folder off the workload's sys.path, or name its interpreter as the target."
        )
