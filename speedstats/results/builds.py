"""Identifies the build that a side measured: its commit, its version and their URLs."""

import re

from speedstats.frameworks import find_framework
from speedstats.results.records import Side


def commit_of(side: Side) -> str:
    """Return the user's commit if the side was built from one, or else the framework's commit."""
    return side.revision.commit if side.revision else side.commit or ""


def release_of(side: Side | None) -> str:
    """Return the version that was pinned or imported. It is empty for a build of a commit."""
    if side is None or side.revision:
        return ""
    version = side.pin if side.pin[:1].isdigit() else side.version or ""
    return version.partition("+")[0]


def repository_url_of(side: Side | None) -> str:
    """Return the URL of the framework's repository, if the side's commit belongs to it."""
    if side is None or side.revision or not side.commit:
        return ""
    framework = find_framework(side.framework)
    return framework.repository_url if framework else ""


def range_url(home: str, *commits: str) -> str:
    """Return the URL of one commit or of the range between two, if they are distinct hashes."""
    are_hashes = all(re.fullmatch("[0-9a-f]{7,64}", commit) for commit in commits)
    if not home or not are_hashes or len(set(commits)) < len(commits):
        return ""
    page = "compare" if len(commits) > 1 else "commit"
    return f"{home}/{page}/{'...'.join(commits)}"


def work_settings(side: Side) -> dict[str, str]:
    """Return the side's own settings, except for its packages, which are part of its build."""
    return {key: value for key, value in side.settings.items() if key != "packages"}


def revision_key(side: Side) -> tuple[str, str | None] | None:
    """Return the commit and the hash of uncommitted changes, for a build of the user's code."""
    return (side.revision.commit, side.revision.changes) if side.revision else None
