"""From a spec to a target that is ready to run."""

import os
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

from packaging.requirements import Requirement

from speedstats.core.errors import InputError
from speedstats.frameworks import DEFAULT_FRAMEWORK, FRAMEWORKS
from speedstats.targets import layers, recipes, store
from speedstats.targets.builds import Build, BuildSettings
from speedstats.targets.checkout import Checkout
from speedstats.targets.environment import interpreter_environment
from speedstats.targets.existing import find_existing
from speedstats.targets.install import install_recipe
from speedstats.targets.interpreter import Interpreter, inspect_interpreter
from speedstats.targets.sources import Source, find_source
from speedstats.targets.spec import Kind, Spec, parse_spec
from speedstats.targets.target import Target

_FRAMEWORK_OPTIONS = "--baseline-framework or --candidate-framework"


@dataclass(frozen=True, kw_only=True)
class Needs:
    """What the configuration and the workloads ask of a target."""

    packages: tuple[str, ...] = ()
    for_pytorch: tuple[str, ...] = ()
    """More packages, if that is the target's framework."""
    index_url: str | None = None
    python: str | None = None
    build: BuildSettings = field(default_factory=BuildSettings)
    any_framework: bool = False
    """Whether the workloads need one, even if the repository imports none."""
    outputs: Sequence[Path] = ()
    """The run's own, which are no change to the work tree."""
    edition: str = ""
    """Another one means that the added packages are resolved again, and cached apart."""

    def packages_for(self, framework: str | None) -> tuple[str, ...]:
        if framework and FRAMEWORKS[framework].runs_model_zoos:
            return self.packages + self.for_pytorch
        return self.packages


@dataclass(frozen=True, kw_only=True)
class Request:
    spec: Spec
    env: Mapping[str, str]
    framework: str | None
    install: bool
    say: Callable[[str], None]
    needs: Needs = field(default_factory=Needs)


def prepare_target(
    spec: Spec,
    *,
    env: Mapping[str, str] = {},
    framework: str | None = None,
    install: bool = True,
    needs: Needs | None = None,
    say: Callable[[str], None],
) -> Target:
    """Find or install the target. No framework is imported.

    An environment from the cache cannot be removed until this process ends. Raises BuildFailed.
    """
    _check_statement(spec, framework)
    wanted = framework or spec.framework
    request = Request(
        spec=spec, env=dict(env), framework=wanted, install=install, say=say, needs=needs or Needs()
    )
    target = _PREPARERS[spec.kind](request)
    if spec.kind != "source" and (packages := request.needs.packages_for(target.framework)):
        return layers.with_packages(
            target, packages, edition=request.needs.edition, install=install, say=say
        )
    return target


def ready_framework(name: str) -> Target | None:
    """What the target `torch` or `oneflow` comes to, or None if it would have to be installed."""
    request = Request(spec=parse_spec(name), env={}, framework=name, install=False, say=print)
    if existing := find_existing(name):
        return _target(request, *existing)
    if FRAMEWORKS[name].no_wheel_reason():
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
    environment.provide(
        lambda: install_recipe(recipe, environment, request.say),
        what=request.spec.text,
        install=request.install,
        say=request.say,
    )
    found = inspect_interpreter(environment.python, request.env)
    return _target(request, found, recipe.origin, root=environment.folder)


def _requirement(request: Request) -> Target:
    recipe = recipes.requirement_recipe(request.spec, request.needs.index_url)
    recipe = replace(recipe, python_version=request.needs.python or recipe.python_version)
    if recipes.is_pinned(request.spec):
        return _installed(request, recipe)
    if request.install and (today := recipes.pinned(recipe)):
        return _installed(request, today)
    kept = [e for e in store.environments() if (r := e.receipt()) and r.spec == request.spec.text]
    kept = [
        e
        for e in kept
        if (r := e.receipt()) and f"{r.python_version}.".startswith(f"{request.needs.python or 3}.")
    ]
    if request.install or not kept:
        # What stopped uv from resolving it stops the install too, which then says why.
        return _installed(request, replace(recipe, identity_hash=uuid.uuid4().hex))
    latest = max(kept, key=lambda each: each.last_used() or datetime.min)
    latest.claim()
    found = inspect_interpreter(latest.python, request.env)
    return _target(request, found, f"{recipe.origin}, as last resolved", root=latest.folder)


def _source(request: Request) -> Target:
    needs, say = request.needs, request.say
    source = find_source(request.spec, leave_out=needs.outputs, fetch=request.install, say=say)
    base = _base_of(source, request)
    framework = base.framework if base else request.framework or source.project.own_framework
    packages = needs.packages_for(framework)
    # What depends on a framework that is yet to be built goes in afterwards.
    own = (*needs.build.packages, *(() if source.project.own_framework else packages))
    settings = replace(needs.build, packages=own)
    shared = inspect_interpreter(base.python, {"PYTHONPATH": ""}) if base else None
    build = Build(source, settings, shared, needs.edition)
    build.environment.provide(
        lambda: build.run(say), what=source.description, install=request.install, say=say
    )
    found = inspect_interpreter(build.environment.python, {**request.env, "PYTHONPATH": ""})
    origin = f"built from {source.description}" + (
        f"; {base.framework}: {base.origin}" if base and base.framework else ""
    )
    request = replace(request, framework=framework)
    target = _target(request, found, origin, base.root if base else build.environment.folder)
    checkout = Checkout(
        work_tree=source.repository.root.resolve(),
        folder=build.folder,
        commit=source.commit,
        changes=source.changes.digest if source.changes else None,
    )
    added, is_fresh = layers.added(build.environment), build.environment.is_fresh
    target = replace(target, checkout=checkout, added=added, is_fresh=is_fresh)
    if source.project.own_framework:
        return layers.with_packages(
            target, packages, edition=needs.edition, install=request.install, say=say
        )
    return target


def _base_of(source: Source, request: Request) -> Target | None:
    """The framework that the revision runs on. Revisions that ask alike get the same install."""
    pin, text = source.project.framework_requirement, request.needs.build.base
    if source.project.own_framework and not text:
        return None
    if not text and pin and request.framework in (None, pin.name):
        text = pin.name if _usual_one_fits(pin) else str(pin)
    text = text or request.framework or source.imported_framework()
    if not text and not request.needs.any_framework:
        return None
    spec = parse_spec(text or DEFAULT_FRAMEWORK)
    if spec.kind == "source":
        raise InputError(f"The base of a build cannot be {text}. Name an installed framework.")
    return prepare_target(
        spec, framework=request.framework, install=request.install, say=request.say
    )


def _usual_one_fits(pin: Requirement) -> bool:
    if pin.url or not pin.specifier:
        return not pin.url
    ready = ready_framework(pin.name)
    version = ready and inspect_interpreter(ready.python).packages().get(pin.name)
    return bool(version and pin.specifier.contains(version, prereleases=True))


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
        library_paths=FRAMEWORKS[framework].library_paths(found.search_path) if framework else (),
        root=root,
    )


def _choose_framework(request: Request, found: Interpreter) -> str | None:
    if request.framework and request.framework not in found.frameworks:
        raise InputError(
            f"The target {request.spec.text} has no {request.framework}. Install it there, "
            "put your build on that side's PYTHONPATH, or name another target."
        )
    detected = [name for name in found.frameworks if FRAMEWORKS[name].auto_detect]
    if not request.framework and len(detected) > 1:
        raise InputError(
            f"The target {request.spec.text} has both {' and '.join(detected)}. "
            f"Say which to measure with {_FRAMEWORK_OPTIONS}."
        )
    return request.framework or next(iter(detected), None)


def _pythonpath_entry(found: Interpreter, framework: str, env: Mapping[str, str]) -> Path | None:
    """The folder on PYTHONPATH that the framework comes from, if it comes from one."""
    holder = found.frameworks[framework].parent
    pythonpath = interpreter_environment(found.python, env).get("PYTHONPATH")
    entries = pythonpath.split(os.pathsep) if pythonpath else []
    return holder if os.path.realpath(holder) in map(os.path.realpath, entries) else None


_PREPARERS: dict[Kind, Callable[[Request], Target]] = {
    "framework": _framework,
    "source": _source,
    "interpreter": _interpreter,
    "wheel": lambda request: _installed(request, recipes.wheel_recipe(request.spec)),
    "requirement": _requirement,
}
