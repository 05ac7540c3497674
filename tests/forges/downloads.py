"""Programs from conda-forge and files from npm and PyPI, fetched once for the whole machine."""

import asyncio
import contextlib
import fcntl
import functools
import hashlib
import json
import os
import shutil
import socket
import subprocess
import sys
import tarfile
import tempfile
import urllib.request
from pathlib import Path

# Servers run as another user, who may be unable to enter the home folder.
FOLDER = Path(tempfile.gettempdir(), f"speedstats-test-tools-{os.getuid()}")
NOT_ROOT = {"user": 65534, "group": 65534, "extra_groups": []} if os.getuid() == 0 else {}


@contextlib.contextmanager
def turn():
    """Tests run in parallel, so this lock lets only one install at a time."""
    FOLDER.mkdir(exist_ok=True)
    FOLDER.chmod(0o755)
    with open(FOLDER / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def programs(*specs):
    """Return the `bin` folder of an environment with those packages."""
    prefix = FOLDER / "-".join(specs).replace("=", "")
    with turn():
        if not (prefix / "ready").exists():
            shutil.rmtree(prefix, ignore_errors=True)
            subprocess.run([sys.executable, __file__, prefix, *specs], check=True, umask=0o022)
            (prefix / "ready").touch()
    return prefix / "bin"


def wheels(lock):
    """Return a folder with this Python's wheels for a lock, which can serve as a local index."""
    digest = hashlib.sha256(lock.read_bytes() + sys.version.encode()).hexdigest()
    folder = FOLDER / f"wheels-{digest[:12]}"
    with turn():
        if not (folder / "ready").exists():
            download = [sys.executable, "-m", "pip", "download", "--quiet", "--only-binary=:all:"]
            subprocess.run([*download, "--dest", folder, "-r", lock], check=True)
            (folder / "ready").touch()
    return folder


@functools.cache
def npm_json(package, version, member):
    kept = FOLDER / f"{package}-{version}.json"
    if not kept.exists():
        url = f"https://registry.npmjs.org/@octokit/{package}/-/{package}-{version}.tgz"
        with (
            urllib.request.urlopen(url) as answer,
            tarfile.open(fileobj=answer, mode="r|gz") as tar,
        ):
            content = next(tar.extractfile(f).read() for f in tar if f.name == f"package/{member}")
        with turn():
            kept.with_suffix(".part").write_bytes(content)
            kept.with_suffix(".part").replace(kept)
    return json.loads(kept.read_bytes())


def server_folder():
    """Return a temporary folder that belongs to the user that servers run as."""
    folder = tempfile.TemporaryDirectory(prefix="speedstats-test-")
    if NOT_ROOT:
        os.chown(folder.name, NOT_ROOT["user"], NOT_ROOT["group"])
    return folder


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


async def _install(prefix, specs):
    import rattler

    records = await rattler.solve(
        ["conda-forge"],
        specs,
        gateway=rattler.Gateway(cache_dir=FOLDER / "repodata"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=FOLDER / "packages", show_progress=False)


if __name__ == "__main__":
    asyncio.run(_install(sys.argv[1], sys.argv[2:]))
    os._exit(0)
