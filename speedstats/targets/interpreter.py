"""Finding out which packages and frameworks an interpreter has."""

import importlib.metadata
import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name

from speedstats.core import children
from speedstats.core.errors import InputError
from speedstats.frameworks import FRAMEWORKS
from speedstats.targets.variables import interpreter_environment

_PROBE = Path(__file__).with_name("probe.py")
_PROBE_TIMEOUT_S = 30


@dataclass(frozen=True, kw_only=True)
class Interpreter:
    python: Path
    version: str
    search_path: tuple[Path, ...]
    frameworks: Mapping[str, Path]
    """The folder that each framework would be imported from."""

    def packages(self) -> dict[str, str]:
        """Return the version of each installed distribution. The first on the path counts."""
        found = importlib.metadata.distributions(path=[str(entry) for entry in self.search_path])
        return {canonicalize_name(each.name): each.version for each in reversed(list(found))}

    def as_base_of(self, framework: str | None) -> "Interpreter":
        """Leave out the frameworks that it merely has, since a layer may replace those."""
        kept = {
            n: f for n, f in self.frameworks.items() if n == framework or FRAMEWORKS[n].auto_detect
        }
        return replace(self, frameworks=kept)

    def framework_distributions(self) -> list[str]:
        return [name for found in self.frameworks for name in FRAMEWORKS[found].distributions]


class ProbeFailed(InputError):
    """A program that was run in a target's interpreter gave no answer."""


def run_probe(
    command: Sequence[str], env: Mapping[str, str], timeout_s: int, cwd: Path | None = None
) -> Any:
    """Run a program, and return the JSON that it prints on a line after `speedstats-probe`."""
    try:
        done = children.run(command, env=env, cwd=cwd, timeout_s=timeout_s)
    except OSError as error:
        raise ProbeFailed(error.strerror) from error
    except subprocess.TimeoutExpired as error:
        raise ProbeFailed(f"no answer in {timeout_s} s") from error
    if answer := re.search(r"^speedstats-probe (.*)$", done.stdout, re.MULTILINE):
        return json.loads(answer[1])
    last_line = done.stderr.strip().rpartition("\n")[2]
    raise ProbeFailed(last_line or f"no answer, exit status {done.returncode}")


def inspect_interpreter(python: Path, env: Mapping[str, str] = {}) -> Interpreter:
    """Report what `python` finds when it runs as a target with the variables `env`."""
    command = [str(python), str(_PROBE), *FRAMEWORKS]
    try:
        answer = run_probe(command, interpreter_environment(python, env), _PROBE_TIMEOUT_S)
    except ProbeFailed as error:
        raise ProbeFailed(
            f"{python} is not a working Python 3.7 or later ({error}). "
            "Name another interpreter, or create its environment again."
        ) from error
    # The shims of pyenv and asdf are slow, and choose an interpreter by the current directory.
    is_shim = python.parent.name == "shims"
    return Interpreter(
        python=Path(answer["executable"]) if is_shim else python,
        version=answer["version"],
        search_path=tuple(map(Path, answer["search_path"])),
        frameworks={name: Path(folder) for name, folder in answer["frameworks"].items()},
    )


def inspect_installed(python: Path, env: Mapping[str, str] = {}) -> Interpreter:
    """Report only what is installed, without anything that PYTHONPATH would add."""
    return inspect_interpreter(python, {**env, "PYTHONPATH": ""})


def inspect_if_working(python: Path, env: Mapping[str, str] = {}) -> Interpreter | None:
    try:
        return inspect_interpreter(python, env)
    except ProbeFailed:
        return None


def find_with_framework(name: str, env: Mapping[str, str] = {}) -> tuple[Interpreter, str] | None:
    """Look for the user's own installation of a framework. Return its interpreter and origin."""
    own = Path(sys.executable)
    if (found := inspect_if_working(own, env)) and name in found.frameworks:
        return found, "installed beside speedstats"
    for folder in os.get_exec_path({**os.environ, **env}):
        python = shutil.which("python3", path=folder)
        # If speedstats' own environment is activated, it must not hide the user's python3.
        if python and not os.path.samefile(folder, own.parent):
            found = inspect_if_working(Path(python).absolute(), env)
            if found and name in found.frameworks:
                return found, f"python3 on PATH ({found.python})"
            break
    return None
