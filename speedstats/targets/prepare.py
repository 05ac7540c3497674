"""Finding, installing or building the target that a spec names."""

import os
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from packaging.requirements import Requirement

from speedstats.core.errors import InputError
from speedstats.frameworks import DEFAULT_FRAMEWORK, FRAMEWORKS, framework_of_distribution
from speedstats.targets import cache, installer, layers, recipes
from speedstats.targets.build_settings import BuildSettings
from speedstats.targets.builds import Build, BuildFailed
from speedstats.targets.checkout import Checkout
from speedstats.targets.install import install_recipe
from speedstats.targets.interpreter import (
    Interpreter,
    find_with_framework,
    inspect_installed,
    inspect_interpreter,
)
from speedstats.targets.sources import Source, find_source
from speedstats.targets.spec import Spec, parse_spec
from speedstats.targets.target import Target
from speedstats.targets.variables import interpreter_environment

_FRAMEWORK_OPTIONS = "--baseline-framework or --candidate-framework"


@dataclass(frozen=True, kw_only=True)
class Needs:
    """The configuration and the workloads require these things of a target."""

    packages: tuple[str, ...] = ()
    zoo_packages: tuple[str, ...] = ()
    """The packages of model zoos are added only if the target's framework can run them."""
    index_url: str | None = None
    python: str | None = None
    build: BuildSettings = field(default_factory=BuildSettings)
    needs_framework: bool = False
    """This is true if the workloads need a framework, even when the repository imports none."""
    outputs: Sequence[Path] = ()
    """The files that the run writes do not count as changes to the work tree."""
    edition: str = ""
    """With a new value, the added packages are resolved again and cached separately."""

    def packages_for(self, framework: str | None) -> tuple[str, ...]:
        if framework and FRAMEWORKS[framework].runs_model_zoos:
            return self.packages + self.zoo_packages
        return self.packages


@dataclass(frozen=True)
class _Request:
    spec: Spec
    env: Mapping[str, str]
    framework: str | None
    install: bool
    needs: Needs
    say: Callable[[str], None]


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

    An environment from the cache cannot be removed until this process ends.
    A revision that cannot be built raises `BuildFailed`.
    """
    if framework not in (None, *FRAMEWORKS):
        raise InputError(f"Unknown framework {framework!r}. Give {' or '.join(FRAMEWORKS)}.")
    if framework and spec.framework not in (None, framework):
        raise InputError(
            f"The target {spec.text} is {spec.framework}, but its framework is given as "
            f"{framework}. Leave out {_FRAMEWORK_OPTIONS}, or name another target."
        )
    request = _Request(spec, dict(env), framework or spec.framework, install, needs or Needs(), say)
    match spec.kind:
        case "source":
            return _from_source(request)
        case "framework":
            target = _from_framework_name(request)
        case "requirement":
            target = _from_requirement(request)
        case "wheel":
            target = _from_recipe(request, recipes.wheel_recipe(spec))
        case "interpreter":
            found = inspect_interpreter(Path(spec.source), env)
            target = _target(request, found, f"interpreter {found.python}")
    return _with_packages(request, target)


def ready_framework(name: str) -> Target | None:
    """Return the target for a framework's name, or None if it would have to be installed."""
    request = _Request(parse_spec(name), {}, name, install=False, needs=Needs(), say=print)
    if existing := find_with_framework(name):
        return _target(request, *existing)
    if FRAMEWORKS[name].no_wheel_reason():
        return None
    recipe = recipes.framework_recipe(request.spec)
    return _from_recipe(request, recipe) if recipe.environment().receipt() else None


def _from_framework_name(request: _Request) -> Target:
    name = request.spec.source
    if existing := find_with_framework(name, request.env):
        return _target(request, *existing)
    if not request.install:
        raise InputError(
            f"{name} is installed neither beside speedstats nor in the python3 on PATH, and "
            "--no-install forbids any other. Name an interpreter that has it, "
            "or leave out --no-install."
        )
    return _from_recipe(request, recipes.framework_recipe(request.spec))


def _from_recipe(request: _Request, recipe: recipes.Recipe) -> Target:
    environment = recipe.environment()
    environment.provide(
        lambda: install_recipe(recipe, environment, request.say),
        what=request.spec.text,
        install=request.install,
        say=request.say,
    )
    found = inspect_interpreter(environment.python, request.env)
    return replace(_target(request, found, recipe.origin, environment.folder), pin=recipe.pin)


def _from_requirement(request: _Request) -> Target:
    spec, needs = request.spec, request.needs
    recipe = recipes.requirement_recipe(spec, needs.index_url, needs.python)
    if recipes.is_pinned(spec):
        return _from_recipe(request, recipe)
    if request.install and (newest := recipes.pin_to_newest(recipe)):
        return _from_recipe(request, newest)
    if not request.install and (cached := cache.last_used_for(spec.text, needs.python)):
        cached.claim()
        found = inspect_interpreter(cached.python, request.env)
        return _target(request, found, f"{recipe.origin}, as last resolved", root=cached.folder)
    # A name that is not in the cache forces an installation, whose failure explains the cause.
    return _from_recipe(request, replace(recipe, identity_hash=uuid.uuid4().hex))


def _from_source(request: _Request) -> Target:
    needs, say = request.needs, request.say
    source = find_source(
        request.spec,
        leave_out=needs.outputs,
        fetch=request.install,
        is_locked=needs.build.locked,
        say=say,
    )
    own_framework = source.project.own_framework
    base = _base_of(source, request)
    framework = base.framework if base else request.framework or own_framework
    # If the project is the framework, packages that depend on it are added after the build.
    packages = () if own_framework else needs.packages_for(framework)
    settings = replace(needs.build, packages=(*needs.build.packages, *packages))
    build = Build(source, settings, inspect_installed(base.python) if base else None, needs.edition)
    environment = build.environment
    environment.provide(
        lambda: build.run(say), what=source.description, install=request.install, say=say
    )
    origin = f"built from {source.description}"
    if base and base.framework:
        origin += f"; {base.framework}: {base.origin}"
    found = inspect_installed(environment.python, request.env)
    root = base.root if base else environment.folder
    target = _target(replace(request, framework=framework), found, origin, root)
    checkout = Checkout(
        work_tree=source.repository.root.resolve(),
        folder=build.folder,
        commit=source.commit,
        changes=source.changes.digest if source.changes else None,
    )
    added = layers.added_packages(environment)
    pin = base.pin if base and base.framework else ""
    target = replace(target, checkout=checkout, added=added, is_fresh=environment.is_fresh, pin=pin)
    return _with_packages(request, target) if own_framework else target


def _base_of(source: Source, request: _Request) -> Target | None:
    """Prepare the framework that a revision runs on. Equal requirements share an installation."""
    asked, text = source.project.framework_requirement, request.needs.build.base
    if source.project.own_framework and not text:
        return None
    index_url = None
    if not text:
        declared = framework_of_distribution(asked.name) if asked else None
        framework = request.framework or declared or source.imported_framework()
        if not framework and not request.needs.needs_framework:
            return None
        framework = framework or DEFAULT_FRAMEWORK
        try:
            asked = source.project.locked_framework(
                framework, asked if declared == framework else None
            )
        except ValueError as error:
            advice = "Update the lock, or set locked = false under [build]."
            raise BuildFailed(
                f"Building {source.description} failed: {error}. {advice}", ""
            ) from error
        text = str(asked) if asked and not _default_meets(framework, asked) else framework
        index_url = source.project.framework_index() if declared == framework else None
    spec, needs = parse_spec(text), Needs(index_url=index_url)
    if spec.kind == "source":
        raise InputError(f"The base of a build cannot be {text}. Name an installed framework.")
    return prepare_target(
        spec, framework=request.framework, install=request.install, needs=needs, say=request.say
    )


def _default_meets(framework: str, asked: Requirement) -> bool:
    """Return whether the target that is just the framework's name meets a requirement."""
    if asked.url or not asked.specifier:
        return not asked.url
    ready = ready_framework(framework)
    version = ready and inspect_interpreter(ready.python).packages().get(asked.name)
    return bool(version and asked.specifier.contains(version, prereleases=True))


def _with_packages(request: _Request, target: Target) -> Target:
    """Add the needed packages in a layer, unless the target already has them all."""
    if not (requirements := request.needs.packages_for(target.framework)):
        return target
    base = inspect_interpreter(target.python, target.env)
    packages = base.packages()
    if all(layers.is_met(text, packages) for text in requirements):
        return target
    names = ", ".join(requirements)
    wanted = [sorted(requirements), installer.package_sources(), request.needs.edition]
    layer = cache.Environment.named("packages", [layers.identity(base), *wanted])

    def build() -> cache.Receipt:
        request.say(f"Adding {names} to {target.spec} in {layer.folder}")
        done = installer.create_venv(layer.folder, base.python)
        if not done.returncode:
            done = layers.install_missing(layer, base, requirements)
        if done.returncode:
            raise InputError(
                f"Cannot add {names} to {target.spec}. uv said:\n{installer.output_tail(done)}\n"
                "Check the names and the network, or install them in that target yourself."
            )
        layers.link(layer, base)
        return cache.Receipt(f"{names} for {target.spec}", base.version, packages={})

    layer.provide(build, what=names, install=request.install, say=request.say)
    origin = f"{target.origin}, with {names}"
    added = {**target.added, **layers.added_packages(layer)}
    return replace(target, python=layer.python, origin=origin, added=added, is_fresh=layer.is_fresh)


def _target(request: _Request, found: Interpreter, origin: str, root: Path | None = None) -> Target:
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


def _choose_framework(request: _Request, found: Interpreter) -> str | None:
    if request.framework and request.framework not in found.frameworks:
        raise InputError(
            f"The target {request.spec.text} has no {request.framework}. Install it there, "
            "put your build on that side's PYTHONPATH, or name another target."
        )
    detected = [name for name in found.frameworks if FRAMEWORKS[name].auto_detect]
    if not request.framework and len(detected) > 1:
        raise InputError(
            f"The target {request.spec.text} has both {' and '.join(detected)}. "
            f"Choose which to measure with {_FRAMEWORK_OPTIONS}."
        )
    return request.framework or next(iter(detected), None)


def _pythonpath_entry(found: Interpreter, framework: str, env: Mapping[str, str]) -> Path | None:
    """Return the folder on PYTHONPATH that the framework is imported from, if there is one."""
    parent = found.frameworks[framework].parent
    pythonpath = interpreter_environment(found.python, env).get("PYTHONPATH")
    entries = pythonpath.split(os.pathsep) if pythonpath else []
    return parent if os.path.realpath(parent) in map(os.path.realpath, entries) else None
