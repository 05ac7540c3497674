"""From a spec to a target that is ready to run."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from speedstats.errors import InputError
from speedstats.targets import oneflow, recipes
from speedstats.targets.environment import interpreter_environment
from speedstats.targets.existing import find_existing
from speedstats.targets.install import install_recipe
from speedstats.targets.interpreter import Interpreter, inspect_interpreter
from speedstats.targets.spec import FRAMEWORKS, Kind, Spec, parse_spec
from speedstats.targets.target import Target

_FRAMEWORK_OPTIONS = "--baseline-framework or --candidate-framework"


@dataclass(frozen=True, kw_only=True)
class Request:
    spec: Spec
    env: Mapping[str, str]
    framework: str | None
    install: bool
    say: Callable[[str], None]


def prepare_target(
    spec: Spec,
    *,
    env: Mapping[str, str] = {},
    framework: str | None = None,
    install: bool = True,
    say: Callable[[str], None],
) -> Target:
    """Find or install the target. No framework is imported.

    An environment from the cache cannot be removed until this process ends.
    """
    _check_statement(spec, framework)
    wanted = framework or spec.framework
    request = Request(spec=spec, env=dict(env), framework=wanted, install=install, say=say)
    return _PREPARERS[spec.kind](request)


def ready_framework(name: str) -> Target | None:
    """What the target `torch` or `oneflow` comes to, or None if it would have to be installed."""
    request = Request(spec=parse_spec(name), env={}, framework=name, install=False, say=print)
    if existing := find_existing(name):
        return _target(request, *existing)
    if name == "oneflow" and not oneflow.has_wheel():
        return None
    recipe = recipes.framework_recipe(request.spec)
    return _installed(request, recipe) if recipe.environment().receipt() else None


def _check_statement(spec: Spec, framework: str | None) -> None:
    if framework not in (None, *FRAMEWORKS):
        raise InputError(f"Unknown framework {framework!r}. Give {' or '.join(FRAMEWORKS)}.")
    if framework and spec.framework not in (None, framework):
        raise InputError(
            f"The target {spec.text} is {spec.framework}, but its framework is given as "
            f"{framework}. Leave out {_FRAMEWORK_OPTIONS}, or name another target."
        )


def _framework(request: Request) -> Target:
    name = request.spec.source
    if existing := find_existing(name, request.env):
        return _target(request, *existing)
    if not request.install:
        raise InputError(
            f"{name} is installed neither beside speedstats nor in the python3 on PATH, and "
            "--no-install forbids any other. Name an interpreter that has it, "
            "or leave out --no-install."
        )
    return _installed(request, recipes.framework_recipe(request.spec))


def _interpreter(request: Request) -> Target:
    found = inspect_interpreter(Path(request.spec.source), request.env)
    return _target(request, found, f"interpreter {found.python}")


def _installed(request: Request, recipe: recipes.Recipe) -> Target:
    environment = recipe.environment()
    environment.claim()
    if not request.install and not environment.receipt():
        raise InputError(
            f"{request.spec.text} is not in the cache, and --no-install forbids installing it. "
            "Name an interpreter that has it, or leave out --no-install."
        )
    environment.build_once(lambda: install_recipe(recipe, environment, request.say), request.say)
    found = inspect_interpreter(environment.python, request.env)
    return _target(request, found, recipe.origin, root=environment.folder)


def _target(request: Request, found: Interpreter, origin: str, root: Path | None = None) -> Target:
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
        library_paths=oneflow.library_paths(found.search_path) if framework == "oneflow" else (),
        root=root,
    )


def _choose_framework(request: Request, found: Interpreter) -> str | None:
    if request.framework and request.framework not in found.frameworks:
        raise InputError(
            f"The target {request.spec.text} has no {request.framework}. Install it there, "
            "put your build on that side's PYTHONPATH, or name another target."
        )
    if not request.framework and len(found.frameworks) > 1:
        raise InputError(
            f"The target {request.spec.text} has both {' and '.join(found.frameworks)}. "
            f"Say which to measure with {_FRAMEWORK_OPTIONS}."
        )
    return request.framework or next(iter(found.frameworks), None)


def _pythonpath_entry(found: Interpreter, framework: str, env: Mapping[str, str]) -> Path | None:
    """The folder on PYTHONPATH that the framework comes from, if it comes from one."""
    holder = found.frameworks[framework].parent
    pythonpath = interpreter_environment(found.python, env).get("PYTHONPATH")
    entries = pythonpath.split(os.pathsep) if pythonpath else []
    return holder if os.path.realpath(holder) in map(os.path.realpath, entries) else None


_PREPARERS: dict[Kind, Callable[[Request], Target]] = {
    "framework": _framework,
    "interpreter": _interpreter,
    "wheel": lambda request: _installed(request, recipes.wheel_recipe(request.spec)),
    "requirement": lambda request: _installed(request, recipes.requirement_recipe(request.spec)),
}
