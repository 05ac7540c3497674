"""Finding a Python of a given minor version, or fetching one."""

import os
import shutil
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from speedstats.core import children, locks
from speedstats.core.errors import InputError
from speedstats.core.paths import cache_dir
from speedstats.targets import installer
from speedstats.targets.interpreter import inspect_if_working

OWN_VERSION = f"{sys.version_info.major}.{sys.version_info.minor}"
_FINISHED = "finished"


def find_python(version: str) -> Path | None:
    """Find a working Python of a minor version, such as `3.10`, on this machine."""
    if version == OWN_VERSION:
        return Path(sys.executable)
    for candidate in _candidates(version):
        found = inspect_if_working(candidate)
        if found and found.version.startswith(f"{version}."):
            return found.python
    return None


def obtain_python(version: str, say: Callable[[str], None]) -> Path:
    """Find a Python, or download it. conda-forge serves networks that reach only registries."""
    if python := find_python(version):
        return python
    waiting = f"Waiting for another run, which is fetching Python {version}"
    lock = cache_dir() / "locks" / f"python-{version}"
    with locks.exclusive(lock, on_wait=lambda: say(waiting)):
        if python := _fetched(version):
            return python
        failures = []
        for source, download in (("uv", _from_uv), ("conda-forge", _from_conda_forge)):
            say(f"Fetching Python {version} from {source}")
            shutil.rmtree(_folder(version), ignore_errors=True)
            done = download(version)
            if done.returncode == 0:
                (_folder(version) / _FINISHED).touch()
            if python := _fetched(version):
                return python
            failures.append(f"From {source}:\n{installer.output_tail(done)}\n")
    raise InputError(
        f"Python {version} is needed, but could not be found or downloaded.\n{''.join(failures)}"
        f"Install it so that python{version} is on PATH, or under pyenv."
    )


def _candidates(version: str) -> Iterator[Path]:
    name = f"python{version}"
    for folder in os.get_exec_path():
        if path := shutil.which(name, path=folder):
            yield Path(path).absolute()
    # pyenv's shim fails for a version that is installed but not selected.
    pyenv = Path(os.environ.get("PYENV_ROOT") or os.path.expanduser("~/.pyenv"))
    yield from sorted(pyenv.glob(f"versions/{version}.*/bin/{name}"))
    found = installer.run_uv("python", "find", "--system", "--no-project", version)
    if found.returncode == 0:
        yield Path(found.stdout.strip())
    if python := _fetched(version):
        yield python


def _folder(version: str) -> Path:
    return cache_dir() / "pythons" / version


def _fetched(version: str) -> Path | None:
    if not (_folder(version) / _FINISHED).exists():
        return None
    pythons = sorted(_folder(version).glob(f"*/bin/python{version}"))
    return next((python for python in pythons if inspect_if_working(python)), None)


def _from_uv(version: str) -> installer.Completed:
    folder = str(_folder(version))
    return installer.run_uv("python", "install", "--no-bin", "--install-dir", folder, version)


def _from_conda_forge(version: str) -> installer.Completed:
    program = Path(__file__).with_name("conda_forge.py")
    prefix = _folder(version) / "conda-forge"
    with children.scratch_folder() as downloads:
        return children.run([sys.executable, str(program), version, str(prefix), str(downloads)])
