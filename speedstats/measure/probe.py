"""Asking the sides what they imported and what form a workload has, before cases are planned."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from speedstats.core.errors import InputError
from speedstats.measure.faults import SideFault, is_worth_retrying
from speedstats.measure.worker_pool import Bench, Group
from speedstats.method.intervals import Design
from speedstats.plan.cases import Form
from speedstats.plan.workloads import Workload


@dataclass(frozen=True, kw_only=True)
class Survey:
    form: Form
    shape: list[int] | None = None
    """Of a bundle's own input."""
    hashes: Mapping[str, str | None] = field(default_factory=dict)
    faults: Mapping[str, SideFault] = field(default_factory=dict)
    """Where every side failed, so that there is nothing to try again."""


def survey_workload(bench: Bench, workload: Workload, world_size: int) -> Survey:
    # As in a trial, it takes several failures to tell a broken workload from a flaky one.
    for _ in range(Design().first_look):
        bench.use(Group.of(workload, world_size))
        inspected = bench.together("inspect", lambda role: {"name": workload.name})
        if inspected or not any(map(is_worth_retrying, bench.faults.values())):
            break
    if not inspected:
        faults = dict(bench.faults)
        if all(fault.status == "missing" for fault in faults.values()):
            raise InputError(faults["candidate"].fault.message)
        return Survey(form="case" if workload.is_built_in else "callable", faults=faults)
    first = next(iter(inspected.values()))[0]
    hashes = {role: ranks[0]["hash"] for role, ranks in inspected.items()}
    return Survey(form=first["form"], shape=first.get("shape"), hashes=hashes)


def describe_sides(bench: Bench, source: str, *, force: bool) -> dict[str, dict[str, Any]]:
    """What each side has really imported. `force` imports a framework that the workload has not."""
    answers = bench.together("describe", lambda role: {"force": force})
    described = {role: ranks[0] for role, ranks in answers.items()}
    for role, found in described.items():
        if "path" in found:
            _require_own_build(bench, role, found["path"])
            bench.preloaded.add((role, source))
    return described


def imported_files(bench: Bench, role: str) -> dict[str, Path]:
    """By module. Empty for a side that has failed."""
    files = (bench.alone(role, "imported_files") or [{}])[0]
    return {name: Path(file) for name, file in files.items()}


def _require_own_build(bench: Bench, role: str, path: str) -> None:
    target = bench.setups[role].target
    root = os.path.realpath(target.root) if target.root else None
    # uv may link single files to its cache, but never folders.
    if root and os.path.commonpath([root, os.path.realpath(path)]) != root:
        raise InputError(
            f"The {role} imported {target.framework} from {path}, not from {target.spec}. "
            "Take that folder off the workload's sys.path, or name its interpreter as the target."
        )
