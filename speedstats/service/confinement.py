"""The folder, user, sandbox and environment in which a pull request's code runs."""

import asyncio
import contextlib
import hashlib
import json
import logging
import os
import pwd
import shlex
import shutil
import stat
import sys
import tempfile
from collections.abc import AsyncIterator, Sequence
from pathlib import Path
from typing import Any

from speedstats.core.errors import InputError
from speedstats.core.paths import PACKAGE
from speedstats.service.cancellation import defer_cancellation
from speedstats.service.settings import Settings
from speedstats.service.supervised_run import Completed, Launch, run_supervised

_KEPT = {"PATH", "LANG", "LC_ALL", "TZ", "LD_LIBRARY_PATH", "CUDA_VISIBLE_DEVICES", "SSL_CERT_FILE"}
_KEPT |= {"SPEEDSTATS_TORCH_CPU_INDEX", "UV_TORCH_BACKEND"}
_KEPT |= {"CUDA_DEVICE_ORDER", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "ZE_AFFINITY_MASK"}
_KEPT_IF_TRUSTED = {"HOME", "XDG_CACHE_HOME", "SPEEDSTATS_CACHE", "SPEEDSTATS_CACHE_LIMIT"}
_PROBE_TIMEOUT_S = 60
_ENTRY_MODULE = "speedstats.service.job_entry"
_log = logging.getLogger(__name__)


class Confinement:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._ids = _user_ids(settings.run_as) if settings.run_as else None
        try:
            self._sandbox = shlex.split(settings.sandbox or "")
        except ValueError as error:
            raise InputError(f"--sandbox cannot be read: {error}. Fix its quotes.") from error
        self._is_trusted = not (self._ids or self._sandbox)
        if self._is_trusted and not settings.trusts_pr_code:
            raise InputError(
                "The service runs other people's code. Confine it with --run-as USER or "
                "--sandbox COMMAND, or give it all of the service's rights with --trust-pr-code."
            )
        if settings.ray and not self._is_trusted:
            raise InputError(
                "Ray does not confine jobs, so they could do anything on its nodes. Use --ray only "
                "with --trust-pr-code, and without --run-as or --sandbox."
            )
        # The prefix depends on the data folder, so a restart finds the folders that a kill left.
        self._prefix = f"speedstats-{hashlib.sha256(bytes(settings.data)).hexdigest()[:8]}-"

    def remove_leftovers(self) -> None:
        for folder in self._settings.work.glob(f"{self._prefix}*"):
            if folder.lstat().st_uid == os.geteuid():
                _remove(folder)

    @contextlib.asynccontextmanager
    async def folder(self) -> AsyncIterator[Path]:
        """Yield a temporary folder. The job may read it, but write only in its subfolder `own`."""
        folder = Path(tempfile.mkdtemp(prefix=self._prefix, dir=self._settings.work))
        try:
            (folder / "own").mkdir(mode=0o700)
            if self._ids:
                os.chown(folder / "own", *self._ids[:2])
                os.chown(folder, -1, self._ids[1])
                folder.chmod(0o750)
            yield folder
        finally:
            await defer_cancellation(asyncio.to_thread(_remove, folder))

    async def run(self, folder: Path, timeout_s: float, task: str, **arguments: Any) -> Completed:
        """Run one function of `job_entry.py` with a job's rights."""
        own = folder / "own"
        kept = {*_KEPT, *self._settings.passed_variables}
        kept |= {name for name in os.environ if name.startswith("NCCL_")}
        kept |= _KEPT_IF_TRUSTED if self._is_trusted else set()
        env = {"HOME": str(own), "TMPDIR": str(own), "SPEEDSTATS_LOCK": str(own / "turn.lock")}
        env |= {name: os.environ[name] for name in kept & os.environ.keys()}
        # With -I, no file of the pull request can shadow one of our modules.
        command = [word.replace("{job}", str(folder)) for word in self._sandbox]
        command += [sys.executable, "-I", "-m", _ENTRY_MODULE, task, json.dumps(arguments)]
        launch = Launch(command, env, str(own), ids=self._ids, locks_machine=task == "compare")
        return await run_supervised(launch, timeout_s)

    async def check(self, private: Sequence[Path]) -> None:
        """Run a probe job, and raise `InputError` if it can read secrets or change the service."""
        secret = [*map(str, private), f"/proc/{os.getpid()}/environ"]
        read_only = [str(path) for path in (self._settings.data, PACKAGE, Path(sys.prefix))]
        paths = {"secret": secret, "read_only": read_only, "hidden": _folders_to_hide()}
        async with self.folder() as folder:
            probe = await self.run(folder, _PROBE_TIMEOUT_S, "probe", **paths)
        if probe.failure or not probe.out:
            raise InputError(
                f"A probe job {probe.failure or 'gave no answer'}: {probe.log.strip()[-500:]}\n"
                f"A job must be able to run git and {sys.executable}, and write in its folder in "
                f"{self._settings.work}."
            )
        if self._is_trusted:
            return
        try:
            breaches, seen = json.loads(probe.out)
        except ValueError:
            raise InputError("--sandbox writes to standard output. Make it quiet.") from None
        if breaches:
            raise InputError(
                f"A pull request's code could {', '.join(breaches)}. Prevent that with file "
                "permissions or in the sandbox."
            )
        # This only warns, because the first release's manual gave such a sandbox.
        if seen and not self._ids:
            _log.warning(
                "The sandbox shows %s to jobs. As the service's user, they can read its files and "
                "connect to its sockets there, such as Docker's, even on a read-only mount. "
                "Mount only what a job needs, as examples/sandbox does.",
                ", ".join(seen),
            )


def _folders_to_hide() -> dict[str, list[int]]:
    """Return the device and inode of the home folder, and of the folders where sockets are kept."""
    names = ["/run", "/tmp", os.environ.get("XDG_RUNTIME_DIR", ""), os.path.expanduser("~")]
    found = {name: os.stat(name) for name in names if os.path.isdir(name)}
    return {name: [each.st_dev, each.st_ino] for name, each in found.items()}


def _user_ids(name: str) -> tuple[int, int, list[int]]:
    try:
        user = pwd.getpwnam(name)
    except KeyError:
        raise InputError(f"There is no user {name!r}. Create one for --run-as.") from None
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
