"""Reading the package indexes that a revision's own files name."""

import contextlib
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import tomli
from packaging.markers import Marker
from packaging.requirements import Requirement

from speedstats.targets import installer
from speedstats.targets.installer import Index

_INDEX_LINE = re.compile(r"^\s*(-i|--(?:extra-)?index-url)[ =]+(\S+)", re.MULTILINE)
_LINKS_LINE = re.compile(r"^\s*(-f|--find-links|--no-index)\b", re.MULTILINE)


@dataclass(frozen=True)
class ProjectIndexes:
    requirements: str
    """This is the text of `requirements.txt`, and of the files that it includes."""
    uv: dict[str, Any]
    poetry: dict[str, Any]
    pdm: dict[str, Any]

    def has_any(self) -> bool:
        """Tell whether the project says anything of where its packages come from."""
        has_lines = _INDEX_LINE.search(self.requirements) or _LINKS_LINE.search(self.requirements)
        has_tables = self.poetry.get("source") or self.pdm.get("source")
        return bool(
            has_lines or has_tables or installer.uv_sources(self.uv).keys() - {"exclude-newer"}
        )

    def index_of(self, name: str, asked: Requirement | None) -> Index | None:
        """Return the index that the project takes a framework from."""
        found = [*self._from_requirements()]
        # A table of the wrong shape is for the project's own tool to report.
        with contextlib.suppress(LookupError, TypeError, AttributeError, ValueError):
            found = [*self._from_tables(name), *found]
        if label := str(asked).partition("+")[2]:
            fitting = [each for each in found if each.url.rstrip("/").endswith(label)]
            return next((Index(each.url) for each in [*fitting, *found]), None)
        if installer.overrides_project_indexes():
            return None
        return next(iter([each for each in found if name in each.url] + found), None)

    def _from_requirements(self) -> Iterator[Index]:
        for option, url in _INDEX_LINE.findall(self.requirements):
            yield from _unless_pypi(os.path.expandvars(url), is_extra="extra" in option)

    def _from_tables(self, name: str) -> Iterator[Index]:
        listed = [*self.uv.get("index", ()), *self.poetry.get("source", ())]
        urls = {each.get("name"): each.get("url") for each in listed}
        sources = _as_list(self.uv.get("sources", {}).get(name))
        sources += _as_list(self.poetry.get("dependencies", {}).get(name))
        for source in filter(_applies_here, sources):
            yield from _unless_pypi(urls.get(source.get("index") or source.get("source") or ""))
        for each in self.uv.get("index", ()):
            yield from _unless_pypi(None if each.get("explicit") else each["url"])


def read_indexes(
    read: Callable[[str], str | None], pyproject: dict[str, Any], requirements: str
) -> ProjectIndexes:
    tools = _table(pyproject, "tool")
    uv = _table(tools, "uv")
    with contextlib.suppress(tomli.TOMLDecodeError):
        uv = uv | tomli.loads(read("uv.toml") or "")
    return ProjectIndexes(requirements, uv, _table(tools, "poetry"), _table(tools, "pdm"))


def has_own_default_index(requirements: str) -> bool:
    return any("extra" not in option for option, _ in _INDEX_LINE.findall(requirements))


def _unless_pypi(url: str | None, *, is_extra: bool = False) -> list[Index]:
    is_own = url and "://" in url and not url.startswith("https://pypi.org/")
    return [Index(url, "extra" if is_extra else "first")] if url and is_own else []


def _applies_here(source: dict[str, Any]) -> bool:
    """speedstats installs no extra and no group, so a source for one of those does not apply."""
    marker = source.get("marker") or source.get("markers")
    return source.keys().isdisjoint(["extra", "group"]) and (
        not marker or Marker(marker).evaluate()
    )


def _as_list(value: object) -> list[dict[str, Any]]:
    return [
        each for each in (value if isinstance(value, list) else [value]) if isinstance(each, dict)
    ]


def _table(parent: dict[str, Any], key: str) -> dict[str, Any]:
    found = parent.get(key)
    return found if isinstance(found, dict) else {}
