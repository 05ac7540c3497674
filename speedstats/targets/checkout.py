"""A side's own copy of the user's repository."""

import functools
import os
from dataclasses import dataclass
from pathlib import Path

from speedstats.paths import PACKAGE, bundled, cache_dir
from speedstats.targets.git import Repository

_INSTALLED = {"site-packages", "dist-packages"}


@dataclass(frozen=True, kw_only=True)
class Checkout:
    work_tree: Path
    folder: Path
    """Inside the side's environment."""
    commit: str
    changes: str | None

    def counterpart(self, path: Path) -> Path:
        """A path in the work tree, as it is in this copy. Any other stays."""
        real = Path(os.path.realpath(path))
        if not real.is_relative_to(self.work_tree) or _INSTALLED & {*real.parts}:
            return path
        return self.folder / real.relative_to(self.work_tree)

    def source_of(self, file: Path) -> Path:
        """A workload's file. One that git has never been told of serves both sides as it is."""
        return file if _is_untracked(self.work_tree, file) else self.counterpart(file)

    def working_folder(self) -> Path:
        """So that a relative path, as of a model's settings, finds this revision's file."""
        here = self.counterpart(Path.cwd())
        return next(folder for folder in (here, *here.parents) if folder.is_dir())

    def is_stray(self, file: Path) -> bool:
        """Whether a module's file is the work tree's own code."""
        ours = (PACKAGE, bundled("models"), cache_dir())
        if self.counterpart(file) == file or any(map(file.is_relative_to, ours)):
            return False
        # A Python or a framework that lives in an ignored folder is no part of any revision.
        return not _is_ignored(self.work_tree, file.parent)


@functools.cache
def _is_untracked(work_tree: Path, file: Path) -> bool:
    listed = Repository(work_tree).ask("--literal-pathspecs", "ls-files", "--", str(file.resolve()))
    return file.exists() and not listed


@functools.cache
def _is_ignored(work_tree: Path, folder: Path) -> bool:
    return Repository(work_tree).ask("check-ignore", "--", str(folder)) is not None
