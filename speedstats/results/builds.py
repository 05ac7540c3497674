"""Which build a side was: its commit, its version, and where those are on the web."""

import re

from speedstats.results.records import Side

_HOMES = {
    "torch": "https://github.com/pytorch/pytorch",
    "oneflow": "https://github.com/Oneflow-Inc/oneflow",
}


def commit_of(side: Side) -> str:
    return side.revision.commit if side.revision else side.commit or ""


def release_of(side: Side | None) -> str:
    """The version that was asked for or found. A build of a commit has none."""
    if side is None or side.revision:
        return ""
    pin = pin_of(side)
    return (pin if pin[:1].isdigit() else side.version or "").partition("+")[0]


def home_of(side: Side | None) -> str:
    """The repository that the side's commit is in, if it is its framework's."""
    return (
        _HOMES.get(side.framework or "", "") if side and side.commit and not side.revision else ""
    )


def range_url(home: str, *commits: str) -> str:
    """The page of one commit, or of what lies between two. Empty unless they are hashes."""
    is_known = home and all(re.fullmatch("[0-9a-f]{7,64}", each) for each in commits)
    if not is_known or len({*commits}) < len(commits):
        return ""
    return f"{home}/{'compare' if len(commits) > 1 else 'commit'}/{'...'.join(commits)}"


def state_of(side: Side) -> tuple[str, str | None] | None:
    """For a build of the user's repository, its commit and uncommitted changes."""
    return (side.revision.commit, side.revision.changes) if side.revision else None


def pin_of(side: Side) -> str:
    """The version that speedstats installed, or a wheel's hash. Added packages do not count."""
    found = re.search(r"==(\S+)$|(sha256 \w+)", side.origin.partition(", with ")[0])
    return found[1] or found[2] if found else ""
