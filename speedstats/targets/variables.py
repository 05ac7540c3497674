"""The environment variables that a target's interpreter runs with."""

import os
import sysconfig
from collections.abc import Iterable, Mapping
from pathlib import Path

from speedstats.core.paths import PACKAGE, cache_dir
from speedstats.core.secret_env import SECRETS
from speedstats.targets.target import Target

_HARNESS_VARIABLES = {"PYTHONHOME", "VIRTUAL_ENV", "PYTHONDONTWRITEBYTECODE", "__PYVENV_LAUNCHER__"}
# If a launcher such as torchrun started speedstats, these would make a worker join its job.
_LAUNCHER_VARIABLES = {"RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE", "GROUP_RANK"}
_LAUNCHER_PREFIXES = ("MASTER_", "TORCHELASTIC_")


def process_environment(target: Target) -> dict[str, str]:
    """Return all the environment variables for running a workload, without our credentials."""
    inherited = interpreter_environment(target.python, {})
    environment = {name: value for name, value in inherited.items() if name not in SECRETS}
    environment |= target.env
    if target.checkout and (entries := _entries(environment.get("PYTHONPATH", ""))):
        own = map(target.checkout.map_path, map(Path, entries))
        environment["PYTHONPATH"] = _joined(map(str, own))
    if target.library_paths:
        needed = [str(path) for path in target.library_paths]
        present = _entries(environment.get("LD_LIBRARY_PATH", ""))
        # The user's own build must keep loading the libraries that it normally runs with.
        ours_first = target.root is not None and "LD_LIBRARY_PATH" not in target.env
        folders = needed + present if ours_first else present + needed
        environment["LD_LIBRARY_PATH"] = _joined(folders)
    return environment


def interpreter_environment(python: Path, env: Mapping[str, str]) -> dict[str, str]:
    """Return the environment variables for an interpreter whose framework is not known yet."""
    environment = {name: value for name, value in os.environ.items() if _is_inherited(name)}
    search_path = _entries(environment.pop("PYTHONPATH", ""))
    if kept := [entry for entry in search_path if not _contains_harness(Path(entry))]:
        environment["PYTHONPATH"] = _joined(kept)
    environment["PATH"] = _joined([str(python.parent), *os.get_exec_path()])
    # Without bytecode torch starts 3× slower. uv writes none, and a target may be read-only.
    environment["PYTHONPYCACHEPREFIX"] = str(bytecode_dir())
    # ONNX Runtime reports its use to its makers, from the moment that it is imported.
    environment["ORT_DISABLE_TELEMETRY"] = "1"
    return environment | dict(env)


def bytecode_dir() -> Path:
    return cache_dir() / "bytecode"


def _is_inherited(name: str) -> bool:
    dropped = _HARNESS_VARIABLES | _LAUNCHER_VARIABLES
    return name not in dropped and not name.startswith(_LAUNCHER_PREFIXES)


def _contains_harness(entry: Path) -> bool:
    ours = (str(PACKAGE.parent), sysconfig.get_path("purelib"), sysconfig.get_path("platlib"))
    if os.path.realpath(entry) in [os.path.realpath(folder) for folder in ours]:
        return True
    return os.path.isfile(entry / "speedstats" / "__init__.py")


def _entries(search_path: str) -> list[str]:
    # An empty entry, as `export PYTHONPATH=$PYTHONPATH:x` leaves, means the current directory.
    return [os.path.abspath(entry) for entry in search_path.split(os.pathsep) if entry]


def _joined(entries: Iterable[str]) -> str:
    return os.pathsep.join(dict.fromkeys(entries))
