"""The work tree's uncommitted changes. Reading them changes nothing in the repository."""

import hashlib
import os
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from speedstats.core.errors import InputError
from speedstats.core.units import size_text
from speedstats.targets.git import Repository

MAX_CHANGED_BYTES = 2**30


@dataclass(frozen=True)
class Changes:
    root: Path
    paths: tuple[Path, ...]
    """These files, relative to the root, are changed, deleted, or new and not ignored by git."""
    digest: str

    def apply(self, checkout: Path) -> None:
        for path in self.paths:
            copy = checkout / path
            if copy.is_dir() and not copy.is_symlink():
                shutil.rmtree(copy)
            elif os.path.lexists(copy):
                copy.unlink()
        for path in self.paths:
            if (self.root / path).is_symlink() or (self.root / path).is_file():
                (checkout / path).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(self.root / path, checkout / path, follow_symlinks=False)


def changes_in(repository: Repository, leave_out: Sequence[Path]) -> Changes | None:
    """`leave_out` lists the files that the run writes. They would make every run a new build."""
    root = repository.root
    changed = set(_changed(repository)) - {path.resolve() for path in leave_out}
    # Where a link has replaced a folder, git lists both it and the files that the folder had.
    links = {path for path in changed if path.is_symlink()}
    paths = sorted(path for path in changed if links.isdisjoint(path.parents))
    sizes = {path: path.lstat().st_size for path in paths if os.path.lexists(path)}
    if sum(sizes.values()) > MAX_CHANGED_BYTES:
        largest = max(sizes, key=lambda path: sizes[path]).relative_to(root)
        raise InputError(
            f"The work tree has over {size_text(MAX_CHANGED_BYTES)} of uncommitted files, such as "
            f"{largest}. Add those that the build does not need to .gitignore."
        )
    digest = hashlib.sha256()
    for path in paths:
        digest.update(os.fsencode(path.relative_to(root)) + b"\0" + _fingerprint(path))
    relative = tuple(path.relative_to(root) for path in paths)
    return Changes(root, relative, digest.hexdigest()[:16]) if paths else None


def _changed(repository: Repository) -> Iterator[Path]:
    status = repository.ask("status", "--porcelain", "-z", "--untracked-files=all", "--no-renames")
    if status is None:
        raise InputError(f"git status fails in {repository.root}. Repair the repository.")
    for entry in filter(None, status.split("\0")):
        path = repository.root / entry[3:]
        if not path.is_symlink() and (path / ".git").exists():
            # A submodule may be at another commit, so all of its files are copied.
            inner = Repository(path)
            tracked = inner.ask("ls-files", "-z", "--recurse-submodules") or ""
            yield from (path, *(path / name for name in tracked.split("\0")), *_changed(inner))
        elif "__pycache__" not in path.parts:
            yield path


def _fingerprint(path: Path) -> bytes:
    try:
        if path.is_symlink():
            return os.fsencode(os.readlink(path))
        if not path.is_file():
            return b"gone"
        return hashlib.sha256(path.read_bytes()).digest() + bytes([os.access(path, os.X_OK)])
    except OSError as error:
        raise InputError(
            f"Cannot read {path}: {error.strerror}. Make it readable, or add it to .gitignore."
        ) from error
