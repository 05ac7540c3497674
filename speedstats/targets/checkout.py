"""A side's own copy of the user's repository."""

import functools
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from speedstats.core.paths import PACKAGE, bundled, cache_dir
from speedstats.targets.git import Repository


def is_installed(path: Path) -> bool:
    return "site-packages" in path.parts or "dist-packages" in path.parts


@dataclass(frozen=True, kw_only=True)
class Checkout:
    work_tree: Path
    folder: Path
    """The copy lies inside the side's environment."""
    commit: str
    changes: str | None

    def map_path(self, path: Path) -> Path:
        """Map a path in the work tree to this copy. Return any other path unchanged."""
        real = Path(os.path.realpath(path))
        if not real.is_relative_to(self.work_tree) or is_installed(real):
            return path
        return self.folder / real.relative_to(self.work_tree)

    def source_of(self, file: Path) -> Path:
        """Map a workload's file to this copy, unless git does not track it or the copy lacks it."""
        is_shared = _is_untracked(self.work_tree, file) or self.borrows(file)
        return file if is_shared else self.map_path(file)

    def borrows(self, file: Path) -> bool:
        """Tell whether git tracks a file in the work tree that this revision does not have."""
        is_lacking = file.is_file() and not self.map_path(file).exists()
        return is_lacking and not _is_untracked(self.work_tree, file)

    def working_folder(self) -> Path:
        """Map the current directory to this copy, so that relative paths find its files."""
        here = self.map_path(Path.cwd())
        return next(folder for folder in (here, *here.parents) if folder.is_dir())

    def is_from_work_tree(self, file: Path) -> bool:
        """Return whether a module was imported from the work tree instead of this copy."""
        ours = (PACKAGE, bundled("models"), cache_dir())
        if self.map_path(file) == file or any(map(file.is_relative_to, ours)):
            return False
        # A Python or a framework in a folder that git ignores is not part of any revision.
        return not _is_ignored(self.work_tree, file.parent)

    def packages(self) -> Mapping[str, Path]:
        """Return the file of each top-level package or module that git tracks, in any folder."""
        return _packages(self.folder)


@functools.cache
def _packages(folder: Path) -> dict[str, Path]:
    listed = Repository(folder).ask("ls-files", "-z", "--", "*.py") or ""
    files = {Path(name) for name in listed.split("\0") if name}
    named = {
        file.parent if file.stem == "__init__" else file.with_suffix(""): file for file in files
    }
    return {path.name: file for path, file in named.items() if path.parent not in named}


@functools.cache
def _is_untracked(work_tree: Path, file: Path) -> bool:
    listing = ("--literal-pathspecs", "ls-files", "--recurse-submodules", "--")
    listed = Repository(work_tree).ask(*listing, str(file.resolve()))
    return file.exists() and not listed


@functools.cache
def _is_ignored(work_tree: Path, folder: Path) -> bool:
    return Repository(work_tree).ask("check-ignore", "--", str(folder)) is not None
