"""Tells which release a run's version names."""

import functools
import re

from packaging.version import InvalidVersion, Version

_UNRELEASED = re.compile(r"dev|nightly|snapshot|dirty|git|main|master|[0-9a-f]{7}", re.IGNORECASE)


def release_named(name: str) -> Version | None:
    """Parse the version of a release or a release candidate. Return None for any other build."""
    return _parts(name)[0]


def label_of(name: str) -> str:
    """Return what follows the version, such as `xpu` in `2.14.0-rc2-xpu`."""
    return _parts(name)[1]


@functools.lru_cache(maxsize=4096)
def _parts(name: str) -> tuple[Version | None, str]:
    cuts = [len(name), *(each.start() for each in reversed([*re.finditer("[-_ ][a-zA-Z]", name)]))]
    for cut in cuts:
        try:
            version, label = Version(Version(name[:cut]).public), name[cut + 1 :]
        except InvalidVersion:
            continue
        # PyTorch's builds from source call themselves 2.3.0a0.
        is_built = version.is_devrelease or version.pre == ("a", 0) or _UNRELEASED.search(label)
        return (None, "") if is_built else (version, label)
    return None, ""
