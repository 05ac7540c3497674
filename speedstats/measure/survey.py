"""Asking the sides what they imported and what form a workload has, before cases are planned."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from speedstats.errors import InputError
from speedstats.measure.bench import Bench, Group
from speedstats.measure.faults import SideFault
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
    bench.use(Group.of(workload, world_size))
    inspected = bench.together("inspect", lambda role: {"name": workload.name})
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


def own_imports(bench: Bench) -> dict[str, dict[str, str]]:
    """For each side built from source, the top-level modules that came from that build.

    Raises InputError if any came from the work tree, whose code is not that side's.
    """
    found = {}
    for role, setup in bench.setups.items():
        if not (checkout := setup.target.checkout):
            continue
        folders = [str(checkout.work_tree), str(checkout.folder.parent)]
        files: dict[str, str] = (bench.alone(role, "imported_from", folders=folders) or [{}])[0]
        for name, file in files.items():
            if checkout.is_stray(Path(file)):
                raise InputError(
                    f"The {role} imported {name} from your work tree ({file}), not from its own "
                    f"build of {setup.target.spec}. Take the work tree off its sys.path: an "
                    "absolute path in the code, or an editable install, can put it there."
                )
        found[role] = {
            name: file
            for name, file in files.items()
            if "." not in name and Path(file).is_relative_to(checkout.folder.parent)
        }
    return found


def _require_own_build(bench: Bench, role: str, path: str) -> None:
    target = bench.setups[role].target
    root = os.path.realpath(target.root) if target.root else None
    # uv may link single files to its cache, but never folders.
    if root and os.path.commonpath([root, os.path.realpath(path)]) != root:
        raise InputError(
            f"The {role} imported {target.framework} from {path}, not from {target.spec}. "
            "Take that folder off the workload's sys.path, or name its interpreter as the target."
        )
