"""The environment variables that a target's interpreter runs with."""

import os
import sysconfig
from collections.abc import Iterable, Mapping
from pathlib import Path

from speedstats.core.paths import PACKAGE, cache_dir
from speedstats.targets.target import Target

_HARNESS_VARIABLES = {"PYTHONHOME", "VIRTUAL_ENV", "PYTHONDONTWRITEBYTECODE", "__PYVENV_LAUNCHER__"}
# Left by a launcher that started speedstats, they would make a worker join that job.
_LAUNCHER_VARIABLES = {"RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE", "GROUP_RANK"}
_LAUNCHER_PREFIXES = ("MASTER_", "TORCHELASTIC_")


def process_environment(target: Target) -> dict[str, str]:
    """The full environment for running the target's interpreter."""
    environment = interpreter_environment(target.python, target.env)
    if target.checkout and (entries := _entries(environment.get("PYTHONPATH", ""))):
        own = map(target.checkout.counterpart, map(Path, entries))
        environment["PYTHONPATH"] = _joined(map(str, own))
    if target.library_paths:
        needed = [str(path) for path in target.library_paths]
        present = _entries(environment.get("LD_LIBRARY_PATH", ""))
        # A build of the user's own keeps the libraries that it has always been run with.
        ours_first = target.root is not None and "LD_LIBRARY_PATH" not in target.env
        environment["LD_LIBRARY_PATH"] = _joined(
            needed + present if ours_first else present + needed
        )
    return environment


def interpreter_environment(python: Path, env: Mapping[str, str]) -> dict[str, str]:
    """The same for an interpreter whose framework is not known yet."""
    environment = {name: value for name, value in os.environ.items() if _is_inherited(name)}
    search_path = _entries(environment.pop("PYTHONPATH", ""))
    if kept := [entry for entry in search_path if not _holds_harness(Path(entry))]:
        environment["PYTHONPATH"] = _joined(kept)
    environment["PATH"] = _joined([str(python.parent), *os.get_exec_path()])
    # uv compiles nothing and a target may be read-only; without bytecode torch starts 3× slower.
    environment["PYTHONPYCACHEPREFIX"] = str(bytecode_dir())
    return environment | dict(env)


def bytecode_dir() -> Path:
    return cache_dir() / "bytecode"


def _is_inherited(name: str) -> bool:
    dropped = _HARNESS_VARIABLES | _LAUNCHER_VARIABLES
    return name not in dropped and not name.startswith(_LAUNCHER_PREFIXES)


def _holds_harness(entry: Path) -> bool:
    ours = (str(PACKAGE.parent), sysconfig.get_path("purelib"), sysconfig.get_path("platlib"))
    if os.path.realpath(entry) in [os.path.realpath(folder) for folder in ours]:
        return True
    return os.path.isfile(entry / "speedstats" / "__init__.py")


def _entries(search_path: str) -> list[str]:
    # An empty entry, as `export PYTHONPATH=$PYTHONPATH:x` leaves, means the current directory.
    return [os.path.abspath(entry) for entry in search_path.split(os.pathsep) if entry]


def _joined(entries: Iterable[str]) -> str:
    return os.pathsep.join(dict.fromkeys(entries))
