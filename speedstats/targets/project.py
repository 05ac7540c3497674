"""What a revision's own files say about building it, read without running any of them."""

import contextlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import tomli
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from speedstats.targets.spec import FRAMEWORKS

_QUOTED = re.compile(r"""["']((?:torch|oneflow)\s*[=<>~!][^"'\n]*)["']""")
_FRAMEWORK_FILES = {"torch": "torch/__init__.py", "oneflow": "python/oneflow/__init__.py"}


@dataclass(frozen=True, kw_only=True)
class Project:
    is_installable: bool
    own_framework: str | None
    """The framework that the project itself is."""
    dependencies: tuple[str, ...]
    has_requirements_file: bool
    pin: Requirement | None
    """What it asks of a framework."""


def read_project(read: Callable[[str], str | None]) -> Project:
    """`read` gives the text of a file of the revision, or None."""
    settings: dict[str, Any] = {}
    is_broken = False
    try:
        settings = tomli.loads(read("pyproject.toml") or "")
    except tomli.TOMLDecodeError:
        is_broken = True  # The build will say how.
    table = settings.get("project") if isinstance(settings.get("project"), dict) else {}
    listed = (table or {}).get("dependencies")
    dependencies = tuple(map(str, listed)) if isinstance(listed, list) else ()
    setup, requirements = read("setup.py"), read("requirements.txt")
    lines = [*(requirements or "").splitlines(), *(read("setup.cfg") or "").splitlines()]
    texts = [*dependencies, *(re.split(r"\s(?:#|--|\\)", line)[0] for line in lines)]
    return Project(
        is_installable=is_broken
        or setup is not None
        or bool({"project", "build-system"} & {*settings}),
        own_framework=next((n for n, file in _FRAMEWORK_FILES.items() if read(file)), None),
        dependencies=dependencies,
        has_requirements_file=requirements is not None,
        pin=_pin([*texts, *_QUOTED.findall(setup or "")]),
    )


def _pin(texts: list[str]) -> Requirement | None:
    """Everything that is asked of the first framework named."""
    pin = None
    for text in texts:
        with contextlib.suppress(InvalidRequirement):
            asked = Requirement(text.strip())
            asked.name = canonicalize_name(asked.name)
            if asked.name in FRAMEWORKS and (not asked.marker or asked.marker.evaluate()):
                pin = pin or Requirement(f"{asked.name} @ {asked.url}" if asked.url else asked.name)
                if asked.name == pin.name and not pin.url:
                    pin.specifier &= asked.specifier
    return pin
