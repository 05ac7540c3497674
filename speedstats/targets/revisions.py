"""Making a target from a revision, on the framework that it asks for."""

from dataclasses import replace

from packaging.requirements import Requirement

from speedstats.core.errors import InputError
from speedstats.frameworks import DEFAULT_FRAMEWORK, framework_of_distribution
from speedstats.targets import layers
from speedstats.targets.added_packages import with_packages
from speedstats.targets.builds import Build, BuildFailed
from speedstats.targets.checkout import Checkout
from speedstats.targets.framework_choice import framework_of, target_of, written_for_choice
from speedstats.targets.imports import missing_modules
from speedstats.targets.installed import installed_target, ready_target
from speedstats.targets.interpreter import (
    inspect_installed,
    inspect_interpreter,
)
from speedstats.targets.request import Needs, Request
from speedstats.targets.sources import Source
from speedstats.targets.spec import parse_spec
from speedstats.targets.target import Target


def built_target(request: Request, source: Source, base: Target | None, edition: str) -> Target:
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
    if base and not request.framework and (own := written_for_choice(needs, found)):
        framework, root = own, None
    target = target_of(replace(request, framework=framework), found, origin, root)
    added = layers.added_packages(environment)
    pin = base.pin if base and base.framework else ""
    target = replace(target, checkout=checkout, added=added, is_fresh=environment.is_fresh, pin=pin)
    return with_packages(request, target, edition) if own_framework else target


def framework_base(source: Source, request: Request) -> Target | None:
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
    return installed_target(
        replace(request, spec=spec, framework=framework_of(spec, request.framework))
    )


def _default_meets(by_name: Request, asked: Requirement) -> bool:
    """Return whether the target that is just the framework's name meets a requirement."""
    if asked.url or not asked.specifier:
        return not asked.url
    ready = ready_target(by_name)
    version = ready and inspect_interpreter(ready.python).packages().get(asked.name)
    return bool(version and asked.specifier.contains(version, prereleases=True))
