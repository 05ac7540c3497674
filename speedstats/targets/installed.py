"""Finding or installing a target that needs no build, such as a framework or a wheel."""

import uuid
from dataclasses import replace
from pathlib import Path

from speedstats.core.errors import InputError
from speedstats.core.redaction import without_secrets
from speedstats.frameworks import FRAMEWORKS
from speedstats.targets import cache, recipes
from speedstats.targets.framework_choice import target_of
from speedstats.targets.hardware_builds import cpu_index, variable_of
from speedstats.targets.install import InstallFailed, install_recipe
from speedstats.targets.installer import Index
from speedstats.targets.interpreter import (
    find_with_framework,
    inspect_interpreter,
)
from speedstats.targets.request import Request
from speedstats.targets.target import Target


def ready_target(request: Request) -> Target | None:
    if existing := find_with_framework(request.spec.source):
        return target_of(request, *existing)
    if FRAMEWORKS[request.spec.source].no_wheel_reason():
        return None
    recipe = recipes.framework_recipe(request.spec, request.project_index)
    recipe = _hardware_recipe(request, recipe) or recipe
    return _provided(request, recipe) if recipe.environment().receipt() else None


def installed_target(request: Request) -> Target:
    match request.spec.kind:
        case "framework":
            return _from_framework_name(request)
        case "requirement":
            return _from_requirement(request)
        case "wheel":
            return _from_recipe(request, recipes.wheel_recipe(request.spec))
    found = inspect_interpreter(Path(request.spec.source), request.env)
    return target_of(request, found, f"interpreter {found.python}")


def _from_framework_name(request: Request) -> Target:
    name = request.spec.source
    if existing := find_with_framework(name, request.env):
        return target_of(request, *existing)
    if not request.install:
        raise InputError(
            f"{name} is installed neither beside speedstats nor in the python3 on PATH, and "
            "--no-install forbids any other. Name an interpreter that has it, "
            "or leave out --no-install."
        )
    return _from_recipe(request, recipes.framework_recipe(request.spec, request.project_index))


def _hardware_recipe(request: Request, recipe: recipes.Recipe) -> recipes.Recipe | None:
    return recipes.hardware_recipe(recipe) if request.needs.allows_hardware_choice else None


def _from_recipe(request: Request, recipe: recipes.Recipe) -> Target:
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


def _provided(request: Request, recipe: recipes.Recipe) -> Target:
    environment = recipe.environment()
    environment.provide(
        lambda: install_recipe(recipe, environment, request.say),
        what=request.spec.text,
        install=request.install,
        say=request.say,
    )
    found = inspect_interpreter(environment.python, request.env)
    target = target_of(request, found, recipe.origin, environment.folder)
    return replace(target, pin=recipe.pin, index=None if request.needs.index_url else recipe.index)


def _from_requirement(request: Request) -> Target:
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
        target = target_of(request, found, f"{recipe.origin}, as last resolved", root=cached.folder)
        is_cpu = (receipt := cached.receipt()) and receipt.is_cpu_choice
        return replace(target, index=cpu if is_cpu else None)
    # A name that is not in the cache forces an installation, whose failure explains the cause.
    return _from_recipe(request, replace(recipe, identity_hash=uuid.uuid4().hex))
