"""Locks between speedstats processes. The kernel releases them however a process ends."""

import contextlib
import fcntl
import functools
import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from speedstats.core.errors import InputError
from speedstats.core.gpus import name_of_process
from speedstats.core.text import one_line

# This is not in the user's own temporary folder, since runs by different users must meet here.
_MACHINE_LOCK = "/tmp/speedstats.lock"
_HELD_LOCK = re.compile(r"^\d+: FLOCK +\w+ +\w+ +(\d+) +\w+:\w+:(\d+)", re.MULTILINE)


@contextlib.contextmanager
def exclusive(path: Path, *, on_wait: Callable[[], None]) -> Iterator[None]:
    with _open(path) as file:
        _wait_for(file, on_wait)
        yield


@contextlib.contextmanager
def machine_turn(
    say: Callable[[str], None], *, is_shared: bool = False
) -> Iterator[Callable[[], None]]:
    """Wait for any other run on this machine, since two runs would distort each other's times.

    Runs on different GPUs share their turn. The function that is given makes it exclusive.
    """
    path = _machine_lock()

    def speak() -> None:
        say(f"Waiting for another speedstats run on this machine to end{holders_text([path])}.")

    with _open_for_all_users(path) as file:
        _wait_for(file, speak, fcntl.LOCK_SH if is_shared else fcntl.LOCK_EX)
        yield lambda: _wait_for(file, speak)


@contextlib.contextmanager
def device_turn(uuid: str) -> Iterator[bool]:
    """Take a GPU if no other run has it, and give whether that worked."""
    with _open_for_all_users(device_lock(uuid)) as file:
        yield _try_lock(file)


def device_lock(uuid: str) -> str:
    return f"{_machine_lock()}.{uuid}"


def holders_text(paths: Iterable[str]) -> str:
    """Name the processes that hold those locks, after a colon. Only Linux tells them."""
    with contextlib.suppress(OSError):
        inodes = {str(os.stat(path).st_ino) for path in paths}
        held = _HELD_LOCK.findall(Path("/proc/locks").read_text())
        pids = sorted({int(pid) for pid, inode in held if inode in inodes} - {0, os.getpid()})
        return f": {one_line(', '.join(map(name_of_process, pids)))}" if pids else ""
    return ""


@contextlib.contextmanager
def exclusive_if_free(path: Path) -> Iterator[bool]:
    with _open(path) as file:
        yield _try_lock(file)


@functools.cache
def share_until_exit(path: Path) -> BinaryIO:
    """The cache keeps the file open, and so the lock held."""
    file = _open(path)
    fcntl.flock(file, fcntl.LOCK_SH)
    return file


def _machine_lock() -> str:
    return os.environ.get("SPEEDSTATS_LOCK") or _MACHINE_LOCK


def _wait_for(file: BinaryIO, on_wait: Callable[[], None], kind: int = fcntl.LOCK_EX) -> None:
    if not _try_lock(file, kind):
        on_wait()
        fcntl.flock(file, kind)


def _try_lock(file: BinaryIO, kind: int = fcntl.LOCK_EX) -> bool:
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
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
