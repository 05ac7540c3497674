"""Tells which release a run's version names, and which build of it."""

import functools
import re

from packaging.version import Version

_NUMBER = re.compile(r"v?((?:\d+!)?\d+(?:\.\d+)*)(.*)", re.ASCII)
# A separate `a100` or `b200` is a GPU, and no alpha or beta.
_STAGE = re.compile(
    r"(?:^[abc]\d+|(?<![a-z])(?:rc|alpha|beta|pre)(?:[-_.]?\d{1,3})?|(?<=[-_.])[ab]\d)(?![a-z\d])",
    re.ASCII,
)
_POST = re.compile(r"(?<![a-z])post[-_.]?\d+", re.ASCII)
_UNRELEASED = re.compile(r"dev|nightly|snapshot|dirty|git|main|master|[0-9a-f]{7}")
_SEPARATORS = "-_.+ "


def release_named(name: str) -> Version | None:
    """Parse the version of a release or a release candidate. Return None for any other build."""
    return _parts(name)[0]


def label_of(name: str) -> str:
    """Return the rest of the version, such as `xpu` in `2.14.0-rc2-xpu` or `2.14.0rc2+xpu`."""
    return _parts(name)[1]


def notice(name: str) -> str:
    """Say so if a version that the user gave will not count as a release."""
    if not name or release_named(name):
        return ""
    return f"{name} is not a release or a release candidate, so history release leaves it out."


@functools.lru_cache(maxsize=4096)
def _parts(name: str) -> tuple[Version | None, str]:
    public, _, local = name.strip().lower().partition("+")
    if not (found := _NUMBER.fullmatch(public)) or _UNRELEASED.search(found[2]):
        return None, ""
    number, rest = found.groups()
    marks = [mark[0] for pattern in (_STAGE, _POST) if (mark := pattern.search(rest))]
    for text in marks:
        rest = rest.replace(text, "", 1)
    version = Version(".".join([number, *marks]))
    is_label = not rest.strip(_SEPARATORS) or ("." in number and rest[0] in _SEPARATORS)
    # PyTorch's builds from source call themselves 2.3.0a0.
    if not is_label or version.pre == ("a", 0):
        return None, ""
    # A commit after the plus sign names no kind of build, so a later run replaces this one.
    return version, f"{rest} {'' if _UNRELEASED.search(local) else local}".strip(_SEPARATORS)
