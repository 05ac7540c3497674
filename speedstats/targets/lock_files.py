"""Reading the releases that a revision's lock file pins."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Any

import tomli
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

_NAMES = ("uv.lock", "pylock.toml", "poetry.lock")
_BY_CHOICE = re.compile("extra|dependency_groups")


@dataclass(frozen=True, kw_only=True)
class Lock:
    file: str = ""
    pins: tuple[Requirement, ...] = ()
    error: str = ""
    """This says why the file cannot be read."""

    def pin_of(self, name: str) -> Requirement | None:
        """Return the release of a package that applies on this machine."""
        own = (pin for pin in self.pins if pin.name == name)
        found = next((pin for pin in own if not pin.marker or pin.marker.evaluate()), None)
        return found and Requirement(f"{name}{found.specifier}")


def read_lock(read: Callable[[str], str | None]) -> Lock:
    """`read` returns the text of a file of the revision, or None if there is no such file."""
    for name in _NAMES:
        if (text := read(name)) is not None:
            try:
                return Lock(file=name, pins=tuple(_pins(tomli.loads(text))))
            except (ValueError, KeyError, TypeError, AttributeError) as error:
                return Lock(file=name, error=f"{type(error).__name__}: {error}")
    return Lock()


def _pins(content: dict[str, Any]) -> Iterator[Requirement]:
    packages = [*filter(_is_from_an_index, content.get("package") or content.get("packages") or ())]
    by_name: dict[str, list[tuple[str, Version]]] = {}
    for package in packages:
        release = Version(Version(package["version"]).public)
        by_name.setdefault(canonicalize_name(package["name"]), []).append(
            (_marker(package), release)
        )
    for name, entries in by_name.items():
        markers, releases = zip(*entries, strict=True)
        is_by_platform = all(each and not _BY_CHOICE.search(each) for each in markers)
        if len(set(releases)) > 1 and is_by_platform:
            for marker in dict.fromkeys(markers):
                own = [release for each, release in entries if each == marker]
                yield Requirement(f"{name}{_specifier(own)}; {marker}")
        else:
            yield Requirement(f"{name}{_specifier(releases)}")


def _specifier(releases: Collection[Version]) -> str:
    """Allow all the releases. There are several where an extra or a group chooses among them."""
    oldest, newest = min(releases), max(releases)
    return f"=={oldest}" if oldest == newest else f">={oldest},<={newest}"


def _is_from_an_index(package: dict[str, Any]) -> bool:
    source = package.get("source", {})
    has_index_source = not source or "registry" in source or source.get("type") == "legacy"
    return (
        has_index_source
        and "version" in package
        and package.keys().isdisjoint(["vcs", "directory", "archive"])
    )


def _marker(package: dict[str, Any]) -> str:
    """Return where this release applies, since a lock may hold one for each platform."""
    found = package.get("resolution-markers") or package.get("marker") or package.get("markers")
    if isinstance(found, dict):  # Poetry gives one for each group of dependencies.
        found = [*found.values()]
    return " or ".join(f"({each})" for each in found) if isinstance(found, list) else found or ""
