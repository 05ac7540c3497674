"""The environments in the cache. One counts only once its receipt is written, which comes last."""

import contextlib
import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import msgspec

from speedstats.errors import InputError
from speedstats.files import write_atomically
from speedstats.paths import cache_dir
from speedstats.targets import locks
from speedstats.targets.environment import bytecode_dir


@dataclass(frozen=True, kw_only=True)
class Receipt:
    spec: str
    python_version: str
    packages: dict[str, str]


@dataclass(frozen=True)
class Environment:
    name: str

    @property
    def folder(self) -> Path:
        return cache_dir() / "envs" / self.name

    @property
    def python(self) -> Path:
        return self.folder / "bin" / "python"

    def receipt(self) -> Receipt | None:
        """None while the install is unfinished, or once the Python it was made from is gone."""
        try:
            receipt = msgspec.json.decode(self._receipt_file.read_bytes(), type=Receipt)
        except (OSError, msgspec.DecodeError):
            return None
        return receipt if self.python.exists() else None

    def last_used(self) -> datetime | None:
        try:
            return datetime.fromtimestamp(self._receipt_file.stat().st_mtime)
        except OSError:
            return None

    def size_bytes(self) -> int:
        total = 0
        for parent, _, names in os.walk(self.folder):
            for name in names:
                with contextlib.suppress(OSError):
                    total += os.lstat(os.path.join(parent, name)).st_size
        return total

    def is_in_use(self) -> bool:
        with locks.exclusive_if_free(self._lock("use")) as is_free:
            return not is_free

    def claim(self) -> None:
        """Keep it from being removed for as long as this process lives."""
        locks.share_until_exit(self._lock("use"))
        with contextlib.suppress(OSError):
            os.utime(self._receipt_file)

    def build_once(self, build: Callable[[], Receipt], say: Callable[[str], None]) -> None:
        """Run `build` on a clean slate, unless this or another process has done so. Claim first."""
        if self.receipt():
            return
        waiting = f"Waiting for another run, which is installing {self.name}"
        with locks.exclusive(self._lock("install"), on_wait=lambda: say(waiting)):
            if self.receipt():
                return
            self._delete()
            try:
                write_atomically(self._receipt_file, msgspec.json.encode(build()))
            except BaseException:
                self._delete()
                raise

    def remove(self) -> bool:
        """False, with nothing removed, if a run is using it."""
        with locks.exclusive_if_free(self._lock("use")) as is_free:
            if is_free:
                self._delete()
                if self.folder.exists():
                    raise InputError(f"Cannot remove all of {self.folder}. Check who owns it.")
            return is_free

    @property
    def _receipt_file(self) -> Path:
        return self.folder / "speedstats.json"

    def _lock(self, purpose: str) -> Path:
        return cache_dir() / "locks" / f"{self.name}.{purpose}"

    def _delete(self) -> None:
        # The receipt goes first, so that an interrupted removal leaves nothing that looks ready.
        with contextlib.suppress(OSError):
            self._receipt_file.unlink()
        shutil.rmtree(self.folder, ignore_errors=True)
        shutil.rmtree(bytecode_dir().joinpath(*self.folder.parts[1:]), ignore_errors=True)


def environments() -> list[Environment]:
    folders = (cache_dir() / "envs").glob("*")
    return [Environment(folder.name) for folder in sorted(folders) if folder.is_dir()]
