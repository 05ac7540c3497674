"""Reading how a revision is built from its own files, without running any of them."""

import posixpath
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import tomli
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from speedstats.frameworks import FRAMEWORKS
from speedstats.targets.lock_files import Lock, read_lock
from speedstats.targets.project_indexes import ProjectIndexes, read_indexes

_VERSION_FROM_TAGS = re.compile(
    r"setuptools[-_]scm|hatch[-_]vcs|versioneer|versioningit|dunamai|dynamic[-_]versioning"
    r"|git[-_]versioning|source *= *.scm"
)
_QUOTED_REQUIREMENT = re.compile(r"""["']([\w.-]+\s*[=<>~!][^"'\n]*)["']""")
_INCLUDE = re.compile(r"^\s*(?:-[rc]|--requirement|--constraint)[ =]*(\S+).*$", re.MULTILINE)


@dataclass(frozen=True, kw_only=True)
class Project:
    is_installable: bool
    own_framework: str | None
    """This is set if the project is the source of a framework."""
    dependencies: tuple[str, ...]
    has_requirements_file: bool
    has_version_from_tags: bool
    requirements: tuple[str, ...]
    """Every line that may be a requirement, from all of its files."""
    indexes: ProjectIndexes
    lock: Lock

    @property
    def framework_requirement(self) -> Requirement | None:
        return self.requirement_on([name for name, each in FRAMEWORKS.items() if each.auto_detect])

    def requirement_on(self, frameworks: Sequence[str]) -> Requirement | None:
        names = [name for each in frameworks for name in FRAMEWORKS[each].distributions]
        return _combined(self.requirements, names)

    def locked_framework(self, name: str, asked: Requirement | None) -> Requirement | None:
        """Narrow a requirement to the locked release. Raise `ValueError` if they contradict."""
        pin = self.lock.pin_of(asked.name if asked else name)
        if not (asked and pin):
            return asked or pin
        if asked.url or "+" in str(asked.specifier):
            return asked
        versions = [each.version for each in pin.specifier]
        if not any(asked.specifier.contains(each, prereleases=True) for each in versions):
            raise ValueError(f"it requires {asked}, but its {self.lock.file} has {pin}")
        return pin if len(versions) == 1 else Requirement(f"{pin},{asked.specifier}".rstrip(","))


def read_project(read: Callable[[str], str | None], *, is_locked: bool = True) -> Project:
    """`read` returns the text of a file of the revision, or None if there is no such file."""
    pyproject = read("pyproject.toml") or ""
    try:
        settings = tomli.loads(pyproject)
        is_package = "project" in settings or "build-system" in settings
    except tomli.TOMLDecodeError:
        settings, is_package = {}, True  # The build will report the syntax error.
    dependencies: tuple[str, ...] = ()
    match settings:
        case {"project": {"dependencies": list(listed)}}:
            dependencies = tuple(map(str, listed))
    setup, requirements = read("setup.py"), _with_included(read, "requirements.txt")
    lines = [*(requirements or "").splitlines(), *(read("setup.cfg") or "").splitlines()]
    texts = [*dependencies, *(re.split(r"\s(?:#|--|\\)", line)[0] for line in lines)]
    return Project(
        is_installable=is_package or setup is not None,
        own_framework=next((f.name for f in FRAMEWORKS.values() if read(f.marker_file)), None),
        dependencies=dependencies,
        has_requirements_file=requirements is not None,
        has_version_from_tags=bool(_VERSION_FROM_TAGS.search(pyproject + (setup or ""))),
        requirements=(*texts, *_QUOTED_REQUIREMENT.findall(setup or "")),
        indexes=read_indexes(read, settings, requirements or ""),
        lock=read_lock(read) if is_locked else Lock(),
    )


def _with_included(read: Callable[[str], str | None], *names: str) -> str | None:
    """Return the last of those requirements files, with the files that its -r and -c name."""

    def included(line: re.Match[str]) -> str:
        name = posixpath.normpath(posixpath.join(posixpath.dirname(names[-1]), line[1]))
        return "" if name in names else _with_included(read, *names, name) or ""

    text = read(names[-1])
    return text and _INCLUDE.sub(included, text)


def _combined(texts: Sequence[str], names: Sequence[str]) -> Requirement | None:
    """Combine all the requirements on the first of those packages that is named."""
    combined = None
    for text in texts:
        try:
            asked = Requirement(text.strip())
        except InvalidRequirement:
            continue
        name = canonicalize_name(asked.name)
        if name in names and (not asked.marker or asked.marker.evaluate()):
            combined = combined or Requirement(f"{name} @ {asked.url}" if asked.url else name)
            if name == combined.name and not combined.url:
                combined.specifier &= asked.specifier
    return combined
