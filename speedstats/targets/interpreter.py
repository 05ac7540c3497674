"""Asking an interpreter what it has."""

import importlib.metadata
import json
import re
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import canonicalize_name

from speedstats.core import children
from speedstats.core.errors import InputError
from speedstats.frameworks import FRAMEWORKS
from speedstats.targets.environment import interpreter_environment

PROBE = Path(__file__).with_name("probe.py")
PROBE_TIMEOUT_S = 30


@dataclass(frozen=True, kw_only=True)
class Interpreter:
    python: Path
    version: str
    search_path: tuple[Path, ...]
    frameworks: Mapping[str, Path]
    """The folder that each framework would be imported from."""

    def packages(self) -> dict[str, str]:
        """Installed distributions and their versions."""
        found = importlib.metadata.distributions(path=[str(entry) for entry in self.search_path])
        return {canonicalize_name(each.name): each.version for each in reversed(list(found))}


def inspect_interpreter(python: Path, env: Mapping[str, str] = {}) -> Interpreter:
    """What `python` finds when it runs as a target with the variables `env`."""
    answer = json.loads(_probe(python, env))
    # The shims of pyenv and asdf are slow, and choose an interpreter by the current directory.
    is_shim = python.parent.name == "shims"
    return Interpreter(
        python=Path(answer["executable"]) if is_shim else python,
        version=answer["version"],
        search_path=tuple(map(Path, answer["search_path"])),
        frameworks={name: Path(folder) for name, folder in answer["frameworks"].items()},
    )


def working_interpreter(python: Path, env: Mapping[str, str] = {}) -> Interpreter | None:
    """For a search, in which a broken interpreter is only one candidate fewer."""
    try:
        return inspect_interpreter(python, env)
    except NotAnInterpreter:
        return None


class NotAnInterpreter(InputError):
    def __init__(self, python: Path, cause: str) -> None:
        super().__init__(
            f"{python} is not a working Python 3.7 or later ({cause}). "
            "Name another interpreter, or make its environment again."
        )


def _probe(python: Path, env: Mapping[str, str]) -> str:
    try:
        done = children.run(
            [str(python), str(PROBE), *FRAMEWORKS],
            env=interpreter_environment(python, env),
            timeout_s=PROBE_TIMEOUT_S,
        )
    except OSError as error:
        raise NotAnInterpreter(python, str(error.strerror)) from error
    except subprocess.TimeoutExpired as error:
        raise NotAnInterpreter(python, f"no answer in {PROBE_TIMEOUT_S} s") from error
    if answer := re.search(r"^speedstats-probe (.*)$", done.stdout, re.MULTILINE):
        return answer[1]
    raise NotAnInterpreter(python, done.stderr.strip().rpartition("\n")[2] or "no answer")
