"""Where a pull request's code runs, as whom, and with what in its environment."""

import asyncio
import contextlib
import hashlib
import json
import os
import pwd
import shlex
import shutil
import stat
import sys
import tempfile
from collections.abc import AsyncIterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from speedstats.core.errors import InputError
from speedstats.core.paths import PACKAGE
from speedstats.service.settings import Settings
from speedstats.service.supervised_run import Ended, Launch, run_warded

_KEPT = {"PATH", "LANG", "LC_ALL", "TZ", "LD_LIBRARY_PATH", "CUDA_VISIBLE_DEVICES", "SSL_CERT_FILE"}
_KEPT_IF_TRUSTED = {"HOME", "XDG_CACHE_HOME", "SPEEDSTATS_CACHE", "SPEEDSTATS_CACHE_LIMIT"}
_CHECK_S = 60


class Confinement:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._ids = _ids(settings.run_as) if settings.run_as else None
        try:
            self._sandbox = shlex.split(settings.sandbox or "")
        except ValueError as error:
            raise InputError(f"--sandbox cannot be read: {error}. Mend its quotes.") from error
        self._is_trusted = not (self._ids or self._sandbox)
        if self._is_trusted and not settings.trusts_pr_code:
            raise InputError(
                "The service runs other people's code. Confine it with --run-as USER or "
                "--sandbox COMMAND, or give it all of the service's rights with --trust-pr-code."
            )
        if settings.ray and not self._is_trusted:
            raise InputError(
                "Ray confines nothing, so a job could do anything on its nodes. Use --ray only "
                "with --trust-pr-code, and without --run-as or --sandbox."
            )
        # Named after the data folder, so that a restart finds what a kill left.
        self._prefix = f"speedstats-{hashlib.sha256(bytes(settings.data)).hexdigest()[:8]}-"

    def remove_leftovers(self) -> None:
        for folder in self._settings.work.glob(f"{self._prefix}*"):
            if folder.lstat().st_uid == os.geteuid():
                _remove(folder)

    @contextlib.asynccontextmanager
    async def folder(self) -> AsyncIterator[Path]:
        """The job may read it, and write only in `own`."""
        folder = Path(tempfile.mkdtemp(prefix=self._prefix, dir=self._settings.work))
        try:
            (folder / "own").mkdir(mode=0o700)
            if self._ids:
                os.chown(folder / "own", *self._ids[:2])
                os.chown(folder, -1, self._ids[1])
                folder.chmod(0o750)
            yield folder
        finally:
            await asyncio.to_thread(_remove, folder)

    async def run(self, folder: Path, timeout_s: float, task: str, **arguments: Any) -> Ended:
        """A task of `inside.py`."""
        own = folder / "own"
        kept = {*_KEPT, *self._settings.passed_variables}
        kept |= _KEPT_IF_TRUSTED if self._is_trusted else set()
        env = {"HOME": str(own), "TMPDIR": str(own), "SPEEDSTATS_LOCK": str(own / "turn.lock")}
        env |= {name: os.environ[name] for name in kept & os.environ.keys()}
        # Isolated, so that no file of the pull request can stand in for a module of ours.
        inside = [
            sys.executable,
            "-I",
            "-m",
            "speedstats.service.job_entry",
            task,
            json.dumps(arguments),
        ]
        command = [*(word.replace("{job}", str(folder)) for word in self._sandbox), *inside]
        spec = Launch(command=command, env=env, cwd=str(own), ids=self._ids)
        return await run_warded(replace(spec, takes_turn=task == "compare"), timeout_s)

    async def check(self, private: Sequence[Path]) -> None:
        """Try, as a job would, what a job must not be able to do."""
        secret = [*map(str, private), f"/proc/{os.getpid()}/environ"]
        fixed = [str(path) for path in (self._settings.data, PACKAGE, Path(sys.prefix))]
        async with self.folder() as folder:
            ended = await self.run(folder, _CHECK_S, "probe", secret=secret, fixed=fixed)
        if ended.trouble:
            raise InputError(
                f"A probe job {ended.trouble}: {ended.log.strip()[-500:]}\nA job must be able to "
                f"run git and {sys.executable}, and write in its folder in {self._settings.work}."
            )
        if (breaches := ended.out.decode(errors="replace").strip()) and not self._is_trusted:
            raise InputError(
                f"A pull request's code could {breaches}. Close that to it, with the file's "
                "permissions or in the sandbox."
            )


def _ids(name: str) -> tuple[int, int, list[int]]:
    try:
        user = pwd.getpwnam(name)
    except KeyError:
        raise InputError(f"There is no user {name!r}. Make one for --run-as.") from None
    if user.pw_uid == 0:
        raise InputError("--run-as must name a user other than root.")
    if os.geteuid() != 0:
        raise InputError("Only root can run code as another user. Start as root, or use --sandbox.")
    return user.pw_uid, user.pw_gid, os.getgrouplist(name, user.pw_gid)


def _remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    if os.geteuid() and folder.exists():  # Some tools leave folders read-only.
        for parent, names, _ in os.walk(folder):
            for path in (Path(parent, name) for name in names):
                with contextlib.suppress(OSError):
                    if not path.is_symlink():
                        path.chmod(stat.S_IRWXU)
        shutil.rmtree(folder, ignore_errors=True)
