"""Deciding what to install for a spec, on which Python, and under which name in the cache."""

import hashlib
import platform
import re
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import urlsplit

from packaging.requirements import Requirement
from packaging.tags import platform_tags, sys_tags
from packaging.utils import parse_wheel_filename

from speedstats.core.errors import InputError
from speedstats.core.redaction import without_secrets
from speedstats.frameworks import FRAMEWORKS, find_framework, framework_of_distribution
from speedstats.targets import installer
from speedstats.targets.cache import Environment
from speedstats.targets.hardware_builds import cpu_index, gpu_index
from speedstats.targets.installer import Index
from speedstats.targets.pythons import OWN_VERSION
from speedstats.targets.spec import Spec, wheel_name


@dataclass(frozen=True)
class Recipe:
    spec: Spec
    requirements: tuple[str, ...]
    python_version: str
    origin: str
    index: Index | None = None
    identity_hash: str | None = None
    """This names the environment if the requirements do not fix its content, as with a path."""
    pin: str = ""
    """The exact version that is asked for, or a wheel's hash."""

    def environment(self) -> Environment:
        identity = [
            self.identity_hash or self.requirements,
            self.python_version,
            [platform.system(), platform.machine()],
            installer.package_sources(),
        ]
        if self.index:
            identity.append(without_secrets(self.index.url))
        if self.index and self.index.kind != "first":
            identity.append(self.index.kind)
        return Environment.named(self.spec.framework or self.spec.kind, identity)


def default_python(framework_name: str | None) -> str:
    framework = find_framework(framework_name)
    return framework.python_version if framework and framework.python_version else OWN_VERSION


def framework_recipe(spec: Spec, index: Index | None = None) -> Recipe:
    framework = FRAMEWORKS[spec.source]
    if reason := framework.no_wheel_reason():
        raise InputError(
            f"{reason} Name an interpreter or a wheel with your own build, "
            "or compare eager with compiled PyTorch: "
            "--baseline torch --candidate torch --candidate-execution compile."
        )
    main = framework.requirements[0]
    # Some indexes take their token in the path, so only the host is shown.
    place = (index and urlsplit(index.url).hostname) or "the package index"
    origin = f"installed by speedstats from {main if '==' in main else place}"
    python_version = default_python(framework.name)
    return Recipe(
        spec, framework.requirements, python_version, origin, index, pin=_version_in(main)
    )


def requirement_recipe(spec: Spec, index: Index | None = None, python: str | None = None) -> Recipe:
    requirements = [spec.source]
    python_version = default_python(spec.framework)
    if name := wheel_name(spec.source):
        python_version = _python_for_wheel(name)
    elif spec.framework and not Requirement(spec.source).url:
        requirements += FRAMEWORKS[spec.framework].version_floor(Requirement(spec.source).specifier)
    origin = f"installed by speedstats from {spec.text}"
    return Recipe(
        spec,
        tuple(requirements),
        python or python_version,
        origin,
        index,
        pin=_version_in(spec.text),
    )


def hardware_recipe(recipe: Recipe) -> Recipe | None:
    """Return the recipe for the build of the framework that suits this machine, if it has one.

    A usual build that is already installed is kept, since it costs nothing more.
    """
    if recipe.index or any("://" in each for each in recipe.requirements):
        return None
    name, has_usual = recipe.spec.framework, recipe.environment().receipt()
    index = cpu_index(name) or gpu_index(
        name, recipe.requirements, recipe.python_version, may_ask=not has_usual
    )
    if not index:
        return None
    build = "CPU" if index.kind == "cpu" else index.url.rpartition("/")[2]
    own = replace(recipe, index=index, origin=f"{recipe.origin}, {build} build")
    return own if own.environment().receipt() or not has_usual else None


def is_pinned(spec: Spec) -> bool:
    """Return whether a requirement installs the same build every day."""
    if "://" in spec.source:
        return "git+" not in spec.source or bool(re.search(r"@[0-9a-f]{40}\b", spec.source))
    specifiers = Requirement(spec.source).specifier
    return any(each.operator in ("==", "===") and "*" not in each.version for each in specifiers)


def pin_to_newest(recipe: Recipe) -> Recipe | None:
    """Pin the recipe to the newest version that matches today. Return None if uv cannot."""
    pin = installer.newest_match(recipe.requirements, recipe.python_version, recipe.index)
    if not pin:
        return None
    origin = f"{recipe.origin}, today {without_secrets(pin)}"
    return replace(
        recipe, requirements=(pin,), origin=origin, pin=_version_in(without_secrets(pin))
    )


def wheel_recipe(spec: Spec) -> Recipe:
    wheel = Path(spec.source)
    python_version = _python_for_wheel(wheel.name)
    digest = hashlib.sha256()
    with wheel.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    pin = f"sha256 {digest.hexdigest()[:8]}"
    origin = f"wheel {wheel.name} ({pin})"
    return Recipe(spec, (wheel.as_uri(),), python_version, origin, None, digest.hexdigest(), pin)


def _version_in(requirement: str) -> str:
    exact = re.search(r"==(\S+)$", requirement)
    return exact[1] if exact else ""


def _python_for_wheel(name: str) -> str:
    """Choose the minor version of Python from the tags in a wheel's file name."""
    project, _, _, tags = parse_wheel_filename(name)
    platforms = {"any", *platform_tags()}
    fitting = [tag for tag in tags if tag.platform in platforms]
    if not fitting:
        raise InputError(
            f"The wheel {name} is built for another platform than this one "
            f"({platform.system()} {platform.machine()}). Name one that is built for it."
        )
    framework = find_framework(framework_of_distribution(project))
    if framework and framework.python_version and all(tag.interpreter == "py3" for tag in fitting):
        return framework.python_version
    if tags.isdisjoint(sys_tags()):
        return newest_python(" ".join(tag.interpreter for tag in fitting)) or OWN_VERSION
    return OWN_VERSION


def newest_python(tags: str) -> str | None:
    """Return the version of the newest CPython tag in a text, such as `3.10` for `cp310`."""
    minors = [int(minor) for minor in re.findall(r"\bcp3(\d+)m?\b", tags)]
    return f"3.{max(minors)}" if minors else None
