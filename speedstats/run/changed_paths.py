"""Leaving out the workloads whose listed paths a change does not touch."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from speedstats.core.errors import InputError
from speedstats.plan.job import Job
from speedstats.plan.workloads import Workload
from speedstats.run.preparing import side_specs
from speedstats.targets.git import Repository, run_git


def untouched_workloads(job: Job, say: Callable[[str], None]) -> list[str]:
    """Return their labels. Nothing is left out unless the sides differ only in their revision."""
    listing = {label: paths for label in job.workloads if (paths := job.paths(label))}
    specs = [*side_specs(job).values()]
    settings = [replace(side, target=None) for side in job.sides.values()]
    if (
        not (listing and job.options.skips_untouched)
        or len(specs) < 2
        or settings[0] != settings[1]
    ):
        return []
    if any(spec.kind != "source" for spec in specs) or {spec.text for spec in specs} == {"."}:
        return []
    repository = Repository.containing(Path.cwd())
    commits = [
        repository.commit_of(spec.source, fetch=job.options.install, say=say)
        for spec in specs
        if spec.text != "."
    ]
    return [
        label
        for label, paths in listing.items()
        if not _has_changed(job.config.folder, commits, [*map(_pathspec, paths)], paths)
        and not _has_changed(repository.root, commits, _own_files(job, job.workloads[label]), ())
    ]


def _pathspec(pattern: str) -> str:
    return f":(glob,exclude){pattern[1:]}" if pattern.startswith("!") else f":(glob){pattern}"


def _own_files(job: Job, workload: Workload) -> list[str]:
    """A change to the configuration, or to the workload's own file, always counts."""
    root = Repository.containing(Path.cwd()).root.resolve()
    files = [job.config.path, Path(workload.source) if workload.is_file else None]
    real = (Path(os.path.realpath(file)) for file in files if file)
    return [f":(literal){file.relative_to(root)}" for file in real if file.is_relative_to(root)]


def _has_changed(
    folder: Path, commits: Sequence[str], pathspecs: Sequence[str], patterns: Sequence[str]
) -> bool:
    """With one commit, the other side is the work tree. Each of `patterns` must match a file."""

    def lists(*arguments: str) -> bool:
        done = run_git(folder, *arguments)
        if done.returncode:
            raise InputError(f"The paths cannot be checked. git says: {done.stderr.strip()}")
        return bool(done.stdout)

    if not pathspecs:
        return False
    untracked = ("ls-files", "--others", "--exclude-standard")
    if lists("diff", "--name-only", "--no-renames", *commits, "--", *pathspecs):
        return True
    if len(commits) == 1 and lists(*untracked, "--", *pathspecs):
        return True
    # A misspelt pattern would otherwise skip its benchmarks for ever.
    for pattern in (each for each in patterns if not each.startswith("!")):
        if not lists("ls-files", f"--with-tree={commits[0]}", "--", _pathspec(pattern)):
            raise InputError(
                f"No file matches {pattern!r} under paths. "
                f"Write it from {folder}, with ** for any folders, or remove it."
            )
    return False
