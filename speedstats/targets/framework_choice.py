"""Choosing which of an interpreter's frameworks a target measures."""

import os
from collections.abc import Mapping
from pathlib import Path

from speedstats.core.errors import InputError
from speedstats.frameworks import FRAMEWORKS
from speedstats.targets.interpreter import (
    Interpreter,
)
from speedstats.targets.request import Needs, Request
from speedstats.targets.spec import Spec
from speedstats.targets.target import Target
from speedstats.targets.variables import interpreter_environment

_FRAMEWORK_OPTIONS = "--baseline-framework or --candidate-framework"


def framework_of(spec: Spec, given: str | None) -> str | None:
    if given not in (None, *FRAMEWORKS):
        raise InputError(f"Unknown framework {given!r}. Give {', '.join(FRAMEWORKS)}.")
    if given and spec.framework not in (None, given):
        raise InputError(
            f"The target {spec.text} is {spec.framework}, but its framework is given as "
            f"{given}. Leave out {_FRAMEWORK_OPTIONS}, or name another target."
        )
    return given or spec.framework


def target_of(
    request: Request, found: Interpreter, origin: str, root: Path | None = None
) -> Target:
    framework = _choose_framework(request, found)
    if framework and (entry := _pythonpath_entry(found, framework, request.env)):
        if root:
            raise InputError(
                f"The {framework} in {entry}, on PYTHONPATH, would be measured in place of "
                f"{request.spec.text}. Take it off PYTHONPATH, or to measure it, "
                "name the interpreter that it was built for as the target."
            )
        origin = f"PYTHONPATH ({entry}), run by {found.python}"
    return Target(
        spec=request.spec.text,
        python=found.python,
        framework=framework,
        origin=origin,
        env=request.env,
        library_paths=FRAMEWORKS[framework].library_paths(found.search_path) if framework else (),
        root=root,
    )


def _choose_framework(request: Request, found: Interpreter) -> str | None:
    if request.framework and request.framework not in found.frameworks:
        raise InputError(
            f"The target {request.spec.text} has no {request.framework}. Install it there, "
            "put your build on that side's PYTHONPATH, or name another target."
        )
    if not request.framework and (own := written_for_choice(request.needs, found)):
        return own
    detected = [name for name in found.frameworks if FRAMEWORKS[name].auto_detect]
    if not request.framework and len(detected) > 1:
        raise InputError(
            f"The target {request.spec.text} has both {' and '.join(detected)}. "
            f"Choose which to measure with {_FRAMEWORK_OPTIONS}."
        )
    return request.framework or next(iter(detected), None)


def written_for_choice(needs: Needs, found: Interpreter) -> str | None:
    """A framework that is never detected is still chosen for workloads that are written for it."""
    name = needs.written_for
    return name if name and name in found.frameworks and not FRAMEWORKS[name].auto_detect else None


def _pythonpath_entry(found: Interpreter, framework: str, env: Mapping[str, str]) -> Path | None:
    """Return the folder on PYTHONPATH that the framework is imported from, if there is one."""
    parent = found.frameworks[framework].parent
    pythonpath = interpreter_environment(found.python, env).get("PYTHONPATH")
    entries = pythonpath.split(os.pathsep) if pythonpath else []
    return parent if os.path.realpath(parent) in map(os.path.realpath, entries) else None
