"""A framework that the user has installed already."""

import os
import shutil
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from speedstats.targets.interpreter import Interpreter, working_interpreter


def find_existing(framework: str, env: Mapping[str, str] = {}) -> tuple[Interpreter, str] | None:
    """The interpreter that has the framework, and its origin."""
    for python, origin in _candidates(env):
        found = working_interpreter(python, env)
        if found and framework in found.frameworks:
            return found, origin.format(found.python)
    return None


def _candidates(env: Mapping[str, str]) -> Iterator[tuple[Path, str]]:
    own = Path(sys.executable)
    yield own, "installed beside speedstats"
    # An activated environment of speedstats' own must not hide the user's python3.
    for folder in os.get_exec_path({**os.environ, **env}):
        python = shutil.which("python3", path=folder)
        if python and not os.path.samefile(folder, own.parent):
            yield Path(python).absolute(), "python3 on PATH ({})"
            return
