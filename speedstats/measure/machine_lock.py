"""Two runs on one machine would spoil each other's times, so they take turns."""

import contextlib
import fcntl
import os
from collections.abc import Callable, Iterator

from speedstats.core.errors import InputError

# Not the user's own temporary folder: runs by different users must meet here.
_SHARED_LOCK = "/tmp/speedstats.lock"


@contextlib.contextmanager
def machine_turn(say: Callable[[str], None]) -> Iterator[None]:
    descriptor = _open(os.environ.get("SPEEDSTATS_LOCK") or _SHARED_LOCK)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            say("Waiting for another speedstats run on this machine to end.")
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _open(path: str) -> int:
    try:
        # In a sticky folder, Linux refuses O_CREAT on another user's file even if it exists.
        with contextlib.suppress(FileExistsError):
            descriptor = os.open(path, os.O_RDONLY | os.O_CREAT | os.O_EXCL)
            os.fchmod(descriptor, 0o444)
            return descriptor
        return os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except OSError as error:
        raise InputError(
            f"Cannot open {path}, by which runs take turns: {error.strerror}. "
            "Set SPEEDSTATS_LOCK to a file in a folder that you may write to."
        ) from error
