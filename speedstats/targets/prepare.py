"""Finding, installing or building the target that a spec names."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from speedstats.frameworks import DEFAULT_FRAMEWORK, FRAMEWORKS
from speedstats.targets.added_packages import with_packages
from speedstats.targets.framework_choice import framework_of, target_of
from speedstats.targets.installed import installed_target, ready_target
from speedstats.targets.interpreter import (
    inspect_installed,
    inspect_interpreter,
)
from speedstats.targets.request import Needs, Request
from speedstats.targets.revisions import built_target, framework_base
from speedstats.targets.sources import Source, find_source
from speedstats.targets.spec import Spec, parse_spec
from speedstats.targets.target import Target


@dataclass(frozen=True)
class Base:
    """This is a target before anything is built on its framework or added to it."""

    request: Request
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
            return built_target(self.request, self.source, self.target, edition)
        assert self.target
        return with_packages(self.request, self.target, edition)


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
    framework = framework_of(spec, framework)
    request = Request(spec, dict(env), framework, install, needs or Needs(), say)
    if spec.kind == "requirement" and not (spec.framework or request.needs.is_own_environment):
        return _base_of_package(request)
    if spec.kind != "source":
        return Base(request, installed_target(request))
    source = find_source(
        spec,
        leave_out=request.needs.outputs,
        fetch=install,
        is_locked=request.needs.build.locked,
        say=say,
    )
    return Base(request, framework_base(source, request), source)


def ready_framework(name: str) -> Target | None:
    """Return the target for a framework's name, or None if it would have to be installed."""
    return ready_target(
        Request(parse_spec(name), {}, name, install=False, needs=Needs(), say=print)
    )


def _base_of_package(request: Request) -> Base:
    """A package that brings no framework of its own is added to the one that the workloads need."""
    alone, needs = installed_target(replace(request, framework=None)), request.needs
    found, wanted = inspect_installed(alone.python), request.framework or needs.written_for
    if wanted in found.frameworks or not wanted or (alone.framework and not request.framework):
        own = target_of(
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
    base = installed_target(replace(request, spec=parse_spec(name), framework=name, needs=needs))
    return Base(replace(request, needs=needs), replace(base, spec=alone.spec, pin=alone.pin))
