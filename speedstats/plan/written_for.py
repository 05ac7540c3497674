"""Telling from its source which framework a workload is written for. Nothing is imported."""

import re
from collections.abc import Iterable
from pathlib import Path

from speedstats.frameworks import DEFAULT_FRAMEWORK, FRAMEWORKS, find_framework
from speedstats.frameworks.onnxruntime import ONNX_RUNTIME
from speedstats.plan.workloads import ZOO_PACKAGES, Workload
from speedstats.targets.imports import EntryPoints, imported_by, used_in_function


def entry_points(workloads: Iterable[Workload]) -> EntryPoints:
    files, modules = [], []
    for each in workloads:
        if each.is_program and each.folder:
            files += [each.folder / name for name in re.findall(r"[\w./-]+\.py\b", each.source)]
        elif each.kind == "own" and each.is_file:
            files.append(Path(each.source))
        elif each.kind == "own":
            modules.append(each.source)
    return EntryPoints(files, modules)


def written_for(workloads: Iterable[Workload]) -> str | None:
    """Return the first of the frameworks that any of them is written for."""
    found = set(map(_framework_of, workloads))
    return next((name for name in FRAMEWORKS if name in found), None)


def can_be_exported(workload: Workload, otherwise: str | None) -> bool:
    """Tell whether it may be a module. `otherwise` is its framework if its source shows none."""
    if workload.is_program or ONNX_RUNTIME.name in _used_by_function(workload):
        return False
    framework = find_framework(_framework_of(workload) or otherwise)
    return bool(framework and framework.auto_detect)


def mentions(workload: Workload, framework: str) -> bool:
    return framework in _used_by_function(workload) | _imported_by_file(workload)


def _framework_of(workload: Workload) -> str | None:
    """One file may hold a function for each framework, so what the function uses comes first."""
    if workload.is_built_in or workload.kind == "onnx":
        return DEFAULT_FRAMEWORK if workload.is_built_in else ONNX_RUNTIME.name
    own, shared = _used_by_function(workload), _imported_by_file(workload)
    found = [name for modules in (own, shared) for name in FRAMEWORKS if name in modules]
    uses_zoo = not (own | shared).isdisjoint(ZOO_PACKAGES.values())
    return next(iter(found), DEFAULT_FRAMEWORK if uses_zoo else None)


def _used_by_function(workload: Workload) -> set[str]:
    is_source = workload.is_file and workload.kind == "own"
    return used_in_function(Path(workload.source), workload.name) if is_source else set()


def _imported_by_file(workload: Workload) -> set[str]:
    return imported_by(entry_points([workload]), Path.cwd())
