"""Adding packages to a target, in a layer above its environment."""

from dataclasses import replace

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from speedstats.core.errors import InputError
from speedstats.targets import cache, installer, layers
from speedstats.targets.interpreter import (
    inspect_interpreter,
)
from speedstats.targets.request import Request
from speedstats.targets.target import Target


def with_packages(request: Request, target: Target, edition: str) -> Target:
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
        request.say(f"Installing {names} in {layer.folder}")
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
