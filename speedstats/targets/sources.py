"""Resolving `.` or `git:REV` to an exact state of the repository."""

import contextlib
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from speedstats.frameworks import FRAMEWORKS
from speedstats.targets.git import Repository
from speedstats.targets.project import Project, read_project
from speedstats.targets.spec import Spec
from speedstats.targets.work_tree import Changes, changes_in

_FULL_HASH = re.compile(r"\b([0-9a-f]{9})[0-9a-f]{31}\b")


@dataclass(frozen=True)
class Source:
    repository: Repository
    commit: str
    changes: Changes | None
    project: Project
    description: str

    def imported_framework(self) -> str | None:
        """Return the first framework that any of the revision's Python files imports."""
        where = "--untracked" if self.changes else self.commit
        for name in (each.name for each in FRAMEWORKS.values() if each.auto_detect):
            pattern = rf"^[[:space:]]*(import|from) {name}([^[:alnum:]_]|$)"
            if self.repository.ask("grep", "-qE", "-e", pattern, where, "--", "*.py") is not None:
                return name
        return None


def find_source(
    spec: Spec,
    *,
    leave_out: Sequence[Path],
    fetch: bool,
    is_locked: bool,
    say: Callable[[str], None],
) -> Source:
    repository = Repository.containing(Path.cwd())
    is_work_tree = spec.text == "."
    commit = repository.commit_of(spec.source, fetch=fetch and not is_work_tree, say=say)
    changes = changes_in(repository, leave_out) if is_work_tree else None

    def read(name: str) -> str | None:
        if not changes:
            return repository.ask("show", f"{commit}:{name}")
        with contextlib.suppress(OSError):
            return (repository.root / name).read_text(errors="replace")
        return None

    state = f"commit {commit[:9]}{' with uncommitted changes' if changes else ''}"
    name = "the work tree" if is_work_tree else _FULL_HASH.sub(r"\1", spec.text)
    project = read_project(read, is_locked=is_locked)
    if fetch and project.has_version_from_tags:
        repository.fetch_tags(say)
    return Source(repository, commit, changes, project, f"{name} ({state})")
