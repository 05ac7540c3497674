"""The environments in the cache. One counts only once its receipt is written, which comes last."""

import contextlib
import hashlib
import json
import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

import msgspec

from speedstats.core import locks
from speedstats.core.errors import InputError
from speedstats.core.files import write_atomically
from speedstats.core.paths import cache_dir
from speedstats.core.units import parse_size_bytes
from speedstats.targets.environment import bytecode_dir

DEFAULT_CACHE_LIMIT = "40GiB"
_built: set[Path] = set()


@dataclass(frozen=True, kw_only=True)
class Receipt:
    spec: str
    python_version: str
    packages: dict[str, str]
    size_bytes: int = 0


@dataclass(frozen=True)
class Environment:
    name: str

    @staticmethod
    def named(kind: str, identity: object) -> "Environment":
        """`identity` is all that decides its content, as JSON."""
        digest = hashlib.sha256(json.dumps(identity).encode()).hexdigest()
        return Environment(f"{kind}-{digest[:12]}")

    @property
    def folder(self) -> Path:
        return cache_dir() / "envs" / self.name

    @property
    def python(self) -> Path:
        return self.folder / "bin" / "python"

    @property
    def is_fresh(self) -> bool:
        """Whether this process built it."""
        return self.folder in _built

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

    def provide(
        self, build: Callable[[], Receipt], *, what: str, install: bool, say: Callable[[str], None]
    ) -> None:
        """Have it ready, and keep it for as long as this process lives."""
        self.claim()
        if self.receipt():
            return
        if not install:
            raise InputError(
                f"{what} is not in the cache, and --no-install forbids installing it. "
                "Name an interpreter that has it, or leave out --no-install."
            )
        self.build_once(build, say)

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
                receipt = replace(build(), size_bytes=self.size_bytes())
                write_atomically(self._receipt_file, msgspec.json.encode(receipt))
                _built.add(self.folder)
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


def cache_limit_bytes() -> int:
    try:
        return parse_size_bytes(os.environ.get("SPEEDSTATS_CACHE_LIMIT") or DEFAULT_CACHE_LIMIT)
    except InputError as error:
        raise InputError(f"SPEEDSTATS_CACHE_LIMIT: {error}") from error


def trim(say: Callable[[str], None]) -> None:
    """Remove the environments that have gone unused for longest, until the rest fit the limit."""
    sizes = {each: receipt.size_bytes for each in environments() if (receipt := each.receipt())}
    excess = sum(sizes.values()) - cache_limit_bytes()
    for environment in sorted(sizes, key=lambda each: each.last_used() or datetime.min):
        if excess > 0 and environment.remove():
            say(f"Removed {environment.name}, to keep the cache within SPEEDSTATS_CACHE_LIMIT")
            excess -= sizes[environment]
