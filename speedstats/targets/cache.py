"""The cache of virtual environments. An environment is complete once its receipt is written."""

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
from speedstats.targets.variables import bytecode_dir

_DEFAULT_CACHE_LIMIT = "40GiB"
_built: set[Path] = set()


@dataclass(frozen=True)
class Receipt:
    spec: str
    python_version: str
    packages: dict[str, str]
    size_bytes: int = 0
    is_cpu_choice: bool = False
    """This is true if the CPU build was installed because the machine had no GPU."""


@dataclass(frozen=True)
class Environment:
    name: str

    @staticmethod
    def named(kind: str, identity: object) -> "Environment":
        """`identity` holds everything that decides the content. It is hashed as JSON."""
        digest = hashlib.sha256(json.dumps(identity).encode()).hexdigest()
        return Environment(f"{kind}-{digest[:12]}")

    @property
    def folder(self) -> Path:
        return cache_dir() / "envs" / self.name

    @property
    def python(self) -> Path:
        return self.folder / "bin" / "python"

    @property
    def build_log(self) -> Path:
        return cache_dir() / "logs" / f"{self.name}.log"

    @property
    def is_fresh(self) -> bool:
        """An environment is fresh if this process built it."""
        return self.folder in _built

    def receipt(self) -> Receipt | None:
        """Return None if the installation is unfinished, or its base Python has been removed."""
        try:
            receipt = msgspec.json.decode(self._receipt_file.read_bytes(), type=Receipt)
        except (OSError, msgspec.DecodeError):
            return None
        return receipt if self.python.exists() else None

    def last_used(self) -> datetime:
        """Return `datetime.min` for an environment without a receipt."""
        try:
            return datetime.fromtimestamp(self._receipt_file.stat().st_mtime)
        except OSError:
            return datetime.min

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
        """Protect the environment from removal until this process ends, and mark it as used."""
        locks.share_until_exit(self._lock("use"))
        with contextlib.suppress(OSError):
            os.utime(self._receipt_file)

    def provide(
        self, build: Callable[[], Receipt], *, what: str, install: bool, say: Callable[[str], None]
    ) -> None:
        """Claim the environment, and run `build` unless some process has already built it."""
        self.claim()
        if self.receipt():
            return
        if not install:
            raise InputError(
                f"{what} is not in the cache, and --no-install forbids installing it. "
                "Name an interpreter that has it, or leave out --no-install."
            )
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
        """Remove the environment unless a run is using it. Return whether it was removed."""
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


def last_used_for(spec: str, python_version: str | None, allows_cpu: bool) -> Environment | None:
    """Find the most recently used environment of a spec, on that Python if one is given."""
    prefix = f"{python_version}." if python_version else ""
    for environment in sorted(environments(), key=Environment.last_used, reverse=True):
        receipt = environment.receipt()
        if not receipt or (receipt.is_cpu_choice and not allows_cpu):
            continue
        if receipt.spec == spec and f"{receipt.python_version}.".startswith(prefix):
            return environment
    return None


def cache_limit_bytes() -> int:
    try:
        return parse_size_bytes(os.environ.get("SPEEDSTATS_CACHE_LIMIT") or _DEFAULT_CACHE_LIMIT)
    except InputError as error:
        raise InputError(f"SPEEDSTATS_CACHE_LIMIT: {error}") from error


def trim(say: Callable[[str], None]) -> None:
    """Remove the least recently used environments, until the rest fit the cache's limit."""
    sizes = {each: receipt.size_bytes for each in environments() if (receipt := each.receipt())}
    excess = sum(sizes.values()) - cache_limit_bytes()
    for environment in sorted(sizes, key=Environment.last_used):
        if excess > 0 and environment.remove():
            say(f"Removed {environment.name}, to keep the cache within SPEEDSTATS_CACHE_LIMIT")
            excess -= sizes[environment]
