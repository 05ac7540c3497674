"""Tiny real wheels, a private cache, and harnesses in processes of their own."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from speedstats.targets.prepare import prepare_base
from speedstats.targets.spec import parse_spec
from speedstats.targets.target import Target
from speedstats.targets.variables import process_environment

_HARNESS = """
import sys
from speedstats.targets.prepare import prepare_base
from speedstats.targets.spec import parse_spec

prepare_base(parse_spec(sys.argv[1]), say=lambda line: print(line, flush=True)).complete()
print("ready", flush=True)
sys.stdin.read()
"""


def isolate(folder: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    """Caches in `folder`, and no packages but the wheels in it."""
    for name in [name for name in os.environ if name.startswith(("UV_", "PIP_"))]:
        monkeypatch.delenv(name)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.setenv("SPEEDSTATS_CACHE", str(folder / "my cache"))
    monkeypatch.setenv("UV_CACHE_DIR", str(folder / "uv"))
    monkeypatch.setenv("UV_PYTHON_DOWNLOADS", "never")
    monkeypatch.setenv("UV_NO_CONFIG", "1")
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(folder))


def build_wheel(
    folder: Path,
    value: int = 1,
    *,
    version: str = "1.0",
    tag: str = "py3-none-any",
    name: str = "tiny",
    requires: str = "",
) -> Path:
    """A package whose `VALUE` is `value`."""
    info = f"{name}-{version}.dist-info"
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    files = {
        f"{name}.py": f"VALUE = {value}\n",
        f"{info}/METADATA": metadata + (requires and f"Requires-Dist: {requires}\n"),
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
    }
    files[f"{info}/RECORD"] = "".join(f"{file},,\n" for file in [*files, f"{info}/RECORD"])
    folder.mkdir(exist_ok=True)
    wheel = folder / f"{name}-{version}-{tag}.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        for file, content in files.items():
            archive.writestr(zipfile.ZipInfo(file), content)
    return wheel


def prepare(spec: object, **options) -> Target:
    return prepare_base(parse_spec(str(spec)), **{"say": print, **options}).complete()


def output_of(target: Target, program: str) -> str:
    command = [target.python, "-c", program]
    return subprocess.check_output(command, env=process_environment(target), text=True).strip()


def value_in(target: Target) -> int:
    return int(output_of(target, "import tiny; print(tiny.VALUE)"))


def start_harness(spec: object) -> "subprocess.Popen[str]":
    """Prints its progress and `ready`, then lives until its input is closed."""
    command = [sys.executable, "-c", _HARNESS, str(spec)]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def install_elsewhere(spec: object) -> None:
    """Install in another process, so that this one does not hold the environment."""
    assert start_harness(spec).communicate()[0].endswith("ready\n")
