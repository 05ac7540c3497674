"""What to install for a spec, on which Python, and under which name in the cache."""

import hashlib
import platform
import re
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.requirements import Requirement
from packaging.tags import platform_tags, sys_tags
from packaging.utils import parse_wheel_filename

from speedstats.core.errors import InputError
from speedstats.core.redaction import without_secrets
from speedstats.frameworks import FRAMEWORKS, find_framework, framework_of_distribution
from speedstats.targets import installer
from speedstats.targets.pythons import OWN_VERSION
from speedstats.targets.spec import Spec, wheel_name
from speedstats.targets.store import Environment


@dataclass(frozen=True, kw_only=True)
class Recipe:
    spec: Spec
    requirements: tuple[str, ...]
    python_version: str
    origin: str
    index_url: str | None = None
    identity_hash: str | None = None
    """In place of requirements that do not say what they install, such as a wheel's path."""

    def environment(self) -> Environment:
        identity = [
            self.identity_hash or self.requirements,
            self.python_version,
            [platform.system(), platform.machine()],
            installer.package_sources(),
            *([without_secrets(self.index_url)] if self.index_url else []),
        ]
        return Environment.named(self.spec.framework or self.spec.kind, identity)


def default_python(framework_name: str | None) -> str:
    framework = find_framework(framework_name)
    return framework.python_version if framework and framework.python_version else OWN_VERSION


def framework_recipe(spec: Spec) -> Recipe:
    framework = FRAMEWORKS[spec.source]
    if reason := framework.no_wheel_reason():
        raise InputError(
            f"{reason} Name an interpreter or a wheel with your own build, "
            "or compare eager with compiled PyTorch: "
            "--baseline torch --candidate torch --candidate-execution compile."
        )
    main = framework.requirements[0]
    return Recipe(
        spec=spec,
        requirements=framework.requirements,
        python_version=default_python(framework.name),
        origin=f"installed by speedstats from {main if '==' in main else 'the package index'}",
    )


def requirement_recipe(spec: Spec, index_url: str | None = None) -> Recipe:
    requirements = [spec.source]
    python_version = default_python(spec.framework)
    if name := wheel_name(spec.source):
        python_version = python_for_wheel(name)
    elif spec.framework and not Requirement(spec.source).url:
        requirements += FRAMEWORKS[spec.framework].version_floor(Requirement(spec.source).specifier)
    return Recipe(
        spec=spec,
        requirements=tuple(requirements),
        python_version=python_version,
        origin=f"installed by speedstats from {spec.text}",
        index_url=index_url,
    )


def is_pinned(spec: Spec) -> bool:
    """Whether a requirement means the same build from one day to the next."""
    if "://" in spec.source:
        return "git+" not in spec.source or bool(re.search(r"@[0-9a-f]{40}\b", spec.source))
    specifiers = Requirement(spec.source).specifier
    return any(each.operator in ("==", "===") and "*" not in each.version for each in specifiers)


def pinned(recipe: Recipe) -> Recipe | None:
    """The recipe for what its requirement comes to today, if that can be found out."""
    pin = installer.newest_match(recipe.requirements, recipe.python_version, recipe.index_url)
    if not pin:
        return None
    origin = f"{recipe.origin}, today {without_secrets(pin)}"
    return replace(recipe, requirements=(pin,), origin=origin)


def wheel_recipe(spec: Spec) -> Recipe:
    wheel = Path(spec.source)
    python_version = python_for_wheel(wheel.name)
    digest = _sha256(wheel)
    return Recipe(
        spec=spec,
        requirements=(wheel.as_uri(),),
        python_version=python_version,
        origin=f"wheel {wheel.name} (sha256 {digest[:8]})",
        identity_hash=digest,
    )


def python_for_wheel(name: str) -> str:
    """The minor version of Python that the wheel's tags ask for."""
    project, _, _, tags = parse_wheel_filename(name)
    platforms = {"any", *platform_tags()}
    fitting = [tag for tag in tags if tag.platform in platforms]
    if not fitting:
        raise InputError(
            f"The wheel {name} is built for another platform than this one "
            f"({platform.system()} {platform.machine()}). Name one that is built for it."
        )
    framework = framework_of_distribution(project)
    if framework and framework.python_version and all(tag.interpreter == "py3" for tag in fitting):
        return framework.python_version
    if tags.isdisjoint(sys_tags()):
        return newest_python(" ".join(tag.interpreter for tag in fitting)) or OWN_VERSION
    return OWN_VERSION


def newest_python(tags: str) -> str | None:
    """`3.10` for a text whose newest CPython tag is `cp310`."""
    minors = [int(minor) for minor in re.findall(r"\bcp3(\d+)m?\b", tags)]
    return f"3.{max(minors)}" if minors else None


def _sha256(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()
