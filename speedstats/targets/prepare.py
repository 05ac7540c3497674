"""Finding, installing or building the target that a spec names."""

import os
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from speedstats.core.errors import InputError
from speedstats.core.redaction import without_secrets
from speedstats.frameworks import DEFAULT_FRAMEWORK, FRAMEWORKS, framework_of_distribution
from speedstats.targets import cache, installer, layers, recipes
from speedstats.targets.build_settings import BuildSettings
from speedstats.targets.builds import Build, BuildFailed
from speedstats.targets.checkout import Checkout
from speedstats.targets.hardware_builds import cpu_index, variable_of
from speedstats.targets.imports import EntryPoints, missing_modules
from speedstats.targets.install import InstallFailed, install_recipe
from speedstats.targets.installer import Index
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
    named_packages: tuple[str, ...] = ()
    """The user named these of the packages for this side."""
    zoo_packages: tuple[str, ...] = ()
    """The packages of model zoos are added only if the target's framework can run them."""
    index_url: str | None = None
    python: str | None = None
    build: BuildSettings = field(default_factory=BuildSettings)
    needs_framework: bool = False
    """This is true if the workloads need a framework, even when the repository imports none."""
    written_for: str | None = None
    """The framework that the workloads are written for, if their source shows it."""
    outputs: Sequence[Path] = ()
    """The files that the run writes do not count as changes to the work tree."""
    entry_points: EntryPoints = field(default_factory=EntryPoints)
    allows_hardware_choice: bool = True
    """If this is false, the framework's usual build is installed whatever the hardware."""

    @property
    def is_own_environment(self) -> bool:
        """Tell whether the user has chosen the Python, the index or the framework's release."""
        names = (canonicalize_name(Requirement(each).name) for each in self.named_packages)
        return bool(self.python or self.index_url or any(map(framework_of_distribution, names)))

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
    project_index: Index | None = None


@dataclass(frozen=True)
class Base:
    """This is a target before anything is built on its framework or added to it."""

    request: _Request
    target: Target | None
    """This is None for a revision that needs no framework, or is one."""
    source: Source | None = None

    @property
    def framework(self) -> str | None:
        if self.target:
            return self.target.framework
        return self.source.project.own_framework if self.source else None

    @property
    def is_cpu_choice(self) -> bool:
        return bool(self.target and self.target.index and self.target.index.kind == "cpu")

    def has_cpu_build(self) -> bool:
        if self.is_cpu_choice or not (self.target and self.framework):
            return self.is_cpu_choice
        packages = inspect_interpreter(self.target.python, self.target.env).packages()
        return "+cpu" in (FRAMEWORKS[self.framework].installed_version(packages) or "")

    def complete(self, edition: str = "") -> Target:
        """With a new `edition`, the added packages are resolved again and cached separately."""
        if self.source:
            return _from_source(self.request, self.source, self.target, edition)
        assert self.target
        return _with_packages(self.request, self.target, edition)


def prepare_base(
    spec: Spec,
    *,
    env: Mapping[str, str] = {},
    framework: str | None = None,
    install: bool = True,
    needs: Needs | None = None,
    say: Callable[[str], None],
) -> Base:
    """Find or install the target's framework, without importing it.

    An environment from the cache cannot be removed until this process ends.
    A revision that cannot be built raises `BuildFailed`.
    """
    framework = _framework_of(spec, framework)
    request = _Request(spec, dict(env), framework, install, needs or Needs(), say)
    if spec.kind == "requirement" and not (spec.framework or request.needs.is_own_environment):
        return _base_of_package(request)
    if spec.kind != "source":
        return Base(request, _installed(request))
    source = find_source(
        spec,
        leave_out=request.needs.outputs,
        fetch=install,
        is_locked=request.needs.build.locked,
        say=say,
    )
    return Base(request, _base_of(source, request), source)


def ready_framework(name: str) -> Target | None:
    """Return the target for a framework's name, or None if it would have to be installed."""
    return _ready(_Request(parse_spec(name), {}, name, install=False, needs=Needs(), say=print))


def _base_of_package(request: _Request) -> Base:
    """A package that brings no framework of its own is added to the one that the workloads need."""
    alone, needs = _installed(replace(request, framework=None)), request.needs
    found, wanted = inspect_installed(alone.python), request.framework or needs.written_for
    if wanted in found.frameworks or not wanted or (alone.framework and not request.framework):
        own = _target(
            request, inspect_interpreter(alone.python, request.env), alone.origin, alone.root
        )
        return Base(request, replace(own, pin=alone.pin, index=alone.index))
    package = request.spec.source
    if "://" not in package and alone.pin:
        asked = Requirement(package)
        asked.specifier = SpecifierSet(f"=={alone.pin}")
        package = str(asked)
    name = wanted if request.framework or not FRAMEWORKS[wanted].auto_detect else DEFAULT_FRAMEWORK
    needs = replace(needs, packages=(package, *needs.packages))
    base = _installed(replace(request, spec=parse_spec(name), framework=name, needs=needs))
    return Base(replace(request, needs=needs), replace(base, spec=alone.spec, pin=alone.pin))


def _framework_of(spec: Spec, given: str | None) -> str | None:
    if given not in (None, *FRAMEWORKS):
        raise InputError(f"Unknown framework {given!r}. Give {', '.join(FRAMEWORKS)}.")
    if given and spec.framework not in (None, given):
        raise InputError(
            f"The target {spec.text} is {spec.framework}, but its framework is given as "
            f"{given}. Leave out {_FRAMEWORK_OPTIONS}, or name another target."
        )
    return given or spec.framework


def _ready(request: _Request) -> Target | None:
    if existing := find_with_framework(request.spec.source):
        return _target(request, *existing)
    if FRAMEWORKS[request.spec.source].no_wheel_reason():
        return None
    recipe = recipes.framework_recipe(request.spec, request.project_index)
    recipe = _hardware_recipe(request, recipe) or recipe
    return _provided(request, recipe) if recipe.environment().receipt() else None


def _installed(request: _Request) -> Target:
    match request.spec.kind:
        case "framework":
            return _from_framework_name(request)
        case "requirement":
            return _from_requirement(request)
        case "wheel":
            return _from_recipe(request, recipes.wheel_recipe(request.spec))
    found = inspect_interpreter(Path(request.spec.source), request.env)
    return _target(request, found, f"interpreter {found.python}")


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
    return _from_recipe(request, recipes.framework_recipe(request.spec, request.project_index))


def _hardware_recipe(request: _Request, recipe: recipes.Recipe) -> recipes.Recipe | None:
    return recipes.hardware_recipe(recipe) if request.needs.allows_hardware_choice else None


def _from_recipe(request: _Request, recipe: recipes.Recipe) -> Target:
    if (own := _hardware_recipe(request, recipe)) and own.index:
        try:
            return _provided(request, own)
        except InstallFailed as error:
            variable = variable_of(request.spec.framework or "")
            request.say(
                f"The {own.index.kind.upper()} build of {request.spec.text} cannot be installed "
                f"from {without_secrets(own.index.url)}, so PyPI's larger build is "
                f"used. To use a mirror, set {variable} to its URL. "
                f"uv said:\n{error.output}"
            )
    return _provided(request, recipe)


def _provided(request: _Request, recipe: recipes.Recipe) -> Target:
    environment = recipe.environment()
    environment.provide(
        lambda: install_recipe(recipe, environment, request.say),
        what=request.spec.text,
        install=request.install,
        say=request.say,
    )
    found = inspect_interpreter(environment.python, request.env)
    target = _target(request, found, recipe.origin, environment.folder)
    return replace(target, pin=recipe.pin, index=None if request.needs.index_url else recipe.index)


def _from_requirement(request: _Request) -> Target:
    spec, needs = request.spec, request.needs
    index = Index(needs.index_url) if needs.index_url else request.project_index
    recipe = recipes.requirement_recipe(spec, index, needs.python)
    if recipes.is_pinned(spec):
        return _from_recipe(request, recipe)
    if request.install and (newest := recipes.pin_to_newest(recipe)):
        return _from_recipe(request, newest)
    cpu = cpu_index(spec.framework) if needs.allows_hardware_choice and not index else None
    if not request.install and (cached := cache.last_used_for(spec.text, needs.python, bool(cpu))):
        cached.claim()
        found = inspect_interpreter(cached.python, request.env)
        target = _target(request, found, f"{recipe.origin}, as last resolved", root=cached.folder)
        is_cpu = (receipt := cached.receipt()) and receipt.is_cpu_choice
        return replace(target, index=cpu if is_cpu else None)
    # A name that is not in the cache forces an installation, whose failure explains the cause.
    return _from_recipe(request, replace(recipe, identity_hash=uuid.uuid4().hex))


def _from_source(request: _Request, source: Source, base: Target | None, edition: str) -> Target:
    needs, say = request.needs, request.say
    own_framework = source.project.own_framework
    framework = base.framework if base else request.framework or own_framework
    # If the project is the framework, packages that depend on it are added after the build.
    packages = () if own_framework else needs.packages_for(framework)
    settings = replace(needs.build, packages=(*needs.build.packages, *packages))
    interpreter, index = (
        (inspect_installed(base.python).as_base_of(framework), base.index) if base else (None, None)
    )
    build = Build(source, settings, interpreter, index, edition)
    environment = build.environment
    checkout = Checkout(
        work_tree=source.repository.root.resolve(),
        folder=build.folder,
        commit=source.commit,
        changes=source.changes.digest if source.changes else None,
    )

    def warn_of_missing_modules() -> None:
        pythons = [environment.python, *([base.python] if base else [])]
        missing = missing_modules(needs.entry_points, checkout, pythons, request.env)
        for name, importer in missing.items():
            say(
                f"{importer} imports {name}, which is not installed. Unless the build provides it, "
                "the run will fail: stop it, and add the package to the project's requirements, "
                "or to packages under [build]."
            )

    environment.provide(
        lambda: build.run(say, warn_of_missing_modules),
        what=source.description,
        install=request.install,
        say=say,
    )
    origin = f"built from {source.description}"
    if base and base.framework:
        origin += f"; {base.framework}: {base.origin}"
    found = inspect_installed(environment.python, request.env)
    root = base.root if base else environment.folder
    if base and not request.framework and (own := _own_choice(needs, found)):
        framework, root = own, None
    target = _target(replace(request, framework=framework), found, origin, root)
    added = layers.added_packages(environment)
    pin = base.pin if base and base.framework else ""
    target = replace(target, checkout=checkout, added=added, is_fresh=environment.is_fresh, pin=pin)
    return _with_packages(request, target, edition) if own_framework else target


def _base_of(source: Source, request: _Request) -> Target | None:
    """Prepare the framework that a revision runs on. Equal requirements share an installation."""
    asked, text = source.project.framework_requirement, request.needs.build.base
    if source.project.own_framework and not text:
        return None
    indexes = source.project.indexes
    needs = Needs(
        allows_hardware_choice=request.needs.allows_hardware_choice and not indexes.has_any()
    )
    request, for_source = replace(request, env={}, needs=needs), request
    if not text:
        declared = framework_of_distribution(asked.name) if asked else None
        framework = request.framework or declared or source.imported_framework()
        if not framework and not for_source.needs.needs_framework:
            return None
        if request.framework and request.framework != declared:
            asked, declared = source.project.requirement_on([request.framework]), request.framework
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
        request = replace(request, project_index=indexes.index_of(framework, asked))
        by_name = replace(request, spec=parse_spec(framework), framework=framework)
        text = str(asked) if asked and not _default_meets(by_name, asked) else framework
    spec = parse_spec(text)
    if spec.kind == "source":
        raise InputError(f"The base of a build cannot be {text}. Name an installed framework.")
    return _installed(replace(request, spec=spec, framework=_framework_of(spec, request.framework)))


def _default_meets(by_name: _Request, asked: Requirement) -> bool:
    """Return whether the target that is just the framework's name meets a requirement."""
    if asked.url or not asked.specifier:
        return not asked.url
    ready = _ready(by_name)
    version = ready and inspect_interpreter(ready.python).packages().get(asked.name)
    return bool(version and asked.specifier.contains(version, prereleases=True))


def _with_packages(request: _Request, target: Target, edition: str) -> Target:
    """Add the needed packages in a layer, unless the target already has them all."""
    if not (requirements := request.needs.packages_for(target.framework)):
        return target
    base = inspect_interpreter(target.python, target.env).as_base_of(target.framework)
    packages = base.packages()
    if not (unmet := [text for text in requirements if not layers.is_met(text, packages)]):
        return target
    for text in (each for each in unmet if each in request.needs.named_packages):
        if canonicalize_name(Requirement(text).name) in base.framework_distributions():
            raise InputError(f"{text} would replace the framework. Name it as the side's target.")
    names = ", ".join(requirements)
    wanted = [sorted(requirements), installer.package_sources(), edition]
    layer = cache.Environment.named("packages", [layers.identity(base), *wanted])

    def build() -> cache.Receipt:
        request.say(f"Adding {names} to {target.spec} in {layer.folder}")
        done = installer.create_venv(layer.folder, base.python)
        if not done.returncode:
            done = layers.install_missing(layer, base, requirements, framework_index=target.index)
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
    if not request.framework and (own := _own_choice(request.needs, found)):
        return own
    detected = [name for name in found.frameworks if FRAMEWORKS[name].auto_detect]
    if not request.framework and len(detected) > 1:
        raise InputError(
            f"The target {request.spec.text} has both {' and '.join(detected)}. "
            f"Choose which to measure with {_FRAMEWORK_OPTIONS}."
        )
    return request.framework or next(iter(detected), None)


def _own_choice(needs: Needs, found: Interpreter) -> str | None:
    """A framework that is never detected is still chosen for workloads that are written for it."""
    name = needs.written_for
    return name if name and name in found.frameworks and not FRAMEWORKS[name].auto_detect else None


def _pythonpath_entry(found: Interpreter, framework: str, env: Mapping[str, str]) -> Path | None:
    """Return the folder on PYTHONPATH that the framework is imported from, if there is one."""
    parent = found.frameworks[framework].parent
    pythonpath = interpreter_environment(found.python, env).get("PYTHONPATH")
    entries = pythonpath.split(os.pathsep) if pythonpath else []
    return parent if os.path.realpath(parent) in map(os.path.realpath, entries) else None
