"""Locks between speedstats processes. The kernel releases them however a process ends."""

import contextlib
import fcntl
import functools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

from speedstats.core.errors import InputError


@contextlib.contextmanager
def exclusive(path: Path, *, on_wait: Callable[[], None]) -> Iterator[None]:
    with _open(path) as file:
        if not _try_exclusive(file):
            on_wait()
            fcntl.flock(file, fcntl.LOCK_EX)
        yield


@contextlib.contextmanager
def exclusive_if_free(path: Path) -> Iterator[bool]:
    with _open(path) as file:
        yield _try_exclusive(file)


@functools.cache
def share_until_exit(path: Path) -> BinaryIO:
    """The cache keeps the file open, and so the lock held."""
    file = _open(path)
    fcntl.flock(file, fcntl.LOCK_SH)
    return file


def _try_exclusive(file: BinaryIO) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _open(path: Path) -> BinaryIO:
    # Lock files are never deleted: two processes could then hold two files of one name.
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        return path.open("a+b")
    except OSError as error:
        raise InputError(
            f"Cannot write to the cache at {path.parent}: {error.strerror}. "
            "Set SPEEDSTATS_CACHE to a folder that you may write to."
        ) from error
