"""Listing the commits or versions that a bisection searches."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from speedstats.core.errors import InputError
from speedstats.core.text import clipped
from speedstats.nightly.matrix import as_target
from speedstats.run.progress import Progress
from speedstats.targets.git import Repository

Builds = Mapping[str, str]
"""This maps each target to its name, in order from the good end to the bad end."""


def commits_between(good: str, bad: str, progress: Progress) -> Builds:
    """List the commits along first parents, so that a merged branch is one step."""
    repository = Repository.containing(Path.cwd())
    first, last = (
        repository.commit_of(name.removeprefix("git:"), fetch=True, say=progress.say)
        for name in (good, bad)
    )
    if first == last or repository.ask("merge-base", "--is-ancestor", first, last) is None:
        raise InputError(
            f"{good} is not an ancestor of {bad}. Give the older, good commit first; "
            "in a shallow clone, run git fetch --unshallow."
        )
    parents = repository.ask("rev-list", "--first-parent", "--parents", f"{first}..{last}") or ""
    if parents.split("\n")[-1].split()[1:2] != [first]:
        raise InputError(
            f"{good} is on a branch that was merged into {bad}, so the commits between them have "
            "no single order. Give a good commit from git log --first-parent."
        )
    form = "--format=%H %h %s"
    start = repository.ask("log", "-1", form, first) or first
    rest = repository.ask("log", "--first-parent", "--reverse", form, f"{first}..{last}") or ""
    commits = (line.partition(" ") for line in [start, *rest.split("\n")])
    return {f"git:{commit}": clipped(name, 70) for commit, _, name in commits}


def versions_between(good: str, bad: str, versions: Sequence[str], package: str) -> Builds:
    """List the versions from `good` to `bad`. `versions` is in order, and may lack those two."""
    start = versions.index(good) + 1 if good in versions else 0
    stop = versions.index(bad) if bad in versions else len(versions)
    if good == bad or start > stop:
        raise InputError(f"{good} must come before {bad} in --versions. List the oldest first.")
    return {as_target(name, package): name for name in (good, *versions[start:stop], bad)}
