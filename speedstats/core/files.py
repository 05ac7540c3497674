"""Writing a file so that a reader, or a crash, never sees half of it."""

import os
import uuid
from pathlib import Path

from speedstats.core.errors import InputError


def write_atomically(path: Path, content: bytes) -> None:
    """Replace the file's content in one step. A symbolic link is followed, not replaced."""
    destination = path.resolve()
    draft = _draft_of(destination)
    try:
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if destination.exists():
            draft.chmod(destination.stat().st_mode)
        draft.replace(destination)
    finally:
        draft.unlink(missing_ok=True)


def require_writable(path: Path) -> None:
    """Raise now what `write_atomically` would raise after a long run, and change nothing."""
    destination = path.resolve()
    if destination.exists() and not destination.is_file():
        raise InputError(f"Cannot write {path}: it is not a regular file. Name a file instead.")
    try:
        draft = _draft_of(destination)
        draft.touch(exist_ok=False)
        draft.unlink()
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror}. "
            "Name a file in a folder that exists and that you may write to."
        ) from error


def require_folder(path: Path) -> None:
    """Raise unless files can be written in that folder, once it has been created."""
    nearest = next(each for each in (path.absolute(), *path.absolute().parents) if each.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"Cannot write in {path}. Name a folder that you may write to.")


def _draft_of(destination: Path) -> Path:
    return destination.with_name(f".speedstats-{uuid.uuid4().hex}.tmp")
