"""Locks between speedstats processes. The kernel releases them however a process ends."""

import contextlib
import fcntl
import functools
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

from speedstats.core.errors import InputError

# This is not in the user's own temporary folder, since runs by different users must meet here.
_MACHINE_LOCK = "/tmp/speedstats.lock"


@contextlib.contextmanager
def exclusive(path: Path, *, on_wait: Callable[[], None]) -> Iterator[None]:
    with _open(path) as file:
        _wait_for(file, on_wait)
        yield


@contextlib.contextmanager
def machine_turn(say: Callable[[str], None]) -> Iterator[None]:
    """Wait for any other run on this machine, since two runs would distort each other's times."""
    with _open_for_all_users(os.environ.get("SPEEDSTATS_LOCK") or _MACHINE_LOCK) as file:
        _wait_for(file, lambda: say("Waiting for another speedstats run on this machine to end."))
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


def _wait_for(file: BinaryIO, on_wait: Callable[[], None]) -> None:
    if not _try_exclusive(file):
        on_wait()
        fcntl.flock(file, fcntl.LOCK_EX)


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


def _open_for_all_users(path: str) -> BinaryIO:
    try:
        # In a sticky folder, Linux refuses O_CREAT on another user's file even if it exists.
        with contextlib.suppress(FileExistsError):
            descriptor = os.open(path, os.O_RDONLY | os.O_CREAT | os.O_EXCL)
            os.fchmod(descriptor, 0o444)
            return open(descriptor, "rb")
        return open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb")
    except OSError as error:
        raise InputError(
            f"Cannot open {path}, by which runs take turns: {error.strerror}. "
            "Set SPEEDSTATS_LOCK to a file in a folder that you may write to."
        ) from error
