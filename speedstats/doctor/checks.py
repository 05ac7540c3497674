"""Checking what works on this machine, and how to fix the rest. Nothing is installed."""

import contextlib
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import psutil
from rich.filesize import decimal

from speedstats.core import children
from speedstats.core.errors import InputError
from speedstats.core.paths import cache_dir
from speedstats.doctor.import_check import check_import
from speedstats.frameworks import DEFAULT_FRAMEWORK, FRAMEWORKS
from speedstats.frameworks.base import Framework
from speedstats.targets import hardware, installer
from speedstats.targets.hardware_builds import cpu_index
from speedstats.targets.prepare import ready_framework
from speedstats.targets.pythons import find_python

_NEEDED_DISK_BYTES = 10 * 10**9
_PRINT_HEADERS = "import sysconfig; print(sysconfig.get_path('include'))"


@dataclass(frozen=True)
class Diagnosis:
    state: Literal["ok", "note", "broken"]
    """A note limits some uses, or is fixed automatically. What is broken stops a comparison."""
    subject: str
    fact: str
    fix: str = ""


def examine() -> Iterator[Diagnosis]:
    """Yield each diagnosis as soon as it is known, since importing a framework takes seconds."""
    essentials = [_uv(), _cache()]
    yield from essentials
    yield from (_git(), _compiler(), _cores())
    if gpu := hardware.usable_gpu():
        yield from (Diagnosis("ok", "GPU", gpu), _triton())
    elif unreachable := hardware.unreachable_gpu():
        yield Diagnosis("broken", "GPU", *unreachable)
    if all(finding.state != "broken" for finding in essentials):
        for framework in FRAMEWORKS.values():
            if framework.python_version and not framework.no_wheel_reason():
                yield _python(framework.python_version, framework.display_name)
        yield from map(_framework, FRAMEWORKS.values())


def _uv() -> Diagnosis:
    try:
        done = installer.run_uv("--version")
    except InputError as error:
        return Diagnosis("broken", "uv", str(error))
    if done.returncode:
        return Diagnosis("broken", "uv", installer.output_tail(done).strip(), "Install it again.")
    return Diagnosis("ok", "uv", done.stdout.strip())


def _cache() -> Diagnosis:
    try:
        folder = cache_dir()
        tempfile.TemporaryFile(dir=folder).close()
    except InputError as error:
        return Diagnosis("broken", "cache", str(error))
    except OSError as error:
        fix = "Set SPEEDSTATS_CACHE to a folder that you may write to."
        return Diagnosis("broken", "cache", f"cannot be written: {error}", fix)
    free_bytes = shutil.disk_usage(folder).free
    fact = f"{folder}, {decimal(free_bytes)} free"
    if free_bytes < _NEEDED_DISK_BYTES:
        fix = (
            f"Two frameworks take about {decimal(_NEEDED_DISK_BYTES)}. Free space with "
            "`speedstats env remove`, or set SPEEDSTATS_CACHE to a larger disk."
        )
        return Diagnosis("note", "cache", fact, fix)
    return Diagnosis("ok", "cache", fact)


def _git() -> Diagnosis:
    if path := shutil.which("git"):
        return Diagnosis("ok", "git", path)
    fix = "Install it to measure commits or the work tree."
    return Diagnosis("note", "git", "not on PATH", fix)


def _compiler() -> Diagnosis:
    # These are the compilers that torch.compile looks for.
    name = os.environ.get("CXX") or ("clang++" if psutil.MACOS else "g++")
    if path := shutil.which(name):
        return Diagnosis("ok", "C++ compiler", path)
    fix = "torch.compile needs one on the CPU. Install it, or set CXX to another."
    return Diagnosis("note", "C++ compiler", f"{name} is not on PATH", fix)


def _triton() -> Diagnosis:
    """Triton builds a small extension, for the Python that PyTorch runs on."""
    fix = "torch.compile needs that on a GPU. On Debian, install gcc and python3-dev."
    if not (os.environ.get("CC") or shutil.which("gcc") or shutil.which("clang")):
        return Diagnosis("note", "Triton", "there is no C compiler on PATH", fix)
    with contextlib.suppress(InputError):  # The framework's own line gives the cause.
        target = ready_framework(DEFAULT_FRAMEWORK)
        python = str(target.python) if target else sys.executable
        folder = children.run([python, "-I", "-c", _PRINT_HEADERS]).stdout.strip()
        if not os.path.isfile(os.path.join(folder, "Python.h")):
            return Diagnosis("note", "Triton", f"Python's headers are not in {folder}", fix)
    return Diagnosis("ok", "Triton", "it has a C compiler and Python's headers")


def _cores() -> Diagnosis:
    usable = psutil.cpu_count() if psutil.MACOS else len(psutil.Process().cpu_affinity())
    fact = f"{usable} usable, with {decimal(psutil.virtual_memory().available)} of memory free"
    if usable == 1:
        fix = "Two ranks on the CPU would take turns. Use --world-size 1, or more cores."
        return Diagnosis("note", "cores", fact, fix)
    return Diagnosis("ok", "cores", fact)


def _python(version: str, needed_by: str) -> Diagnosis:
    if python := find_python(version):
        return Diagnosis("ok", f"Python {version}", str(python))
    fix = f"It is fetched when {needed_by} is installed. Offline, put python{version} on PATH."
    return Diagnosis("note", f"Python {version}", "not found", fix)


def _framework(framework: Framework) -> Diagnosis:
    name = framework.name
    try:
        target = ready_framework(name)
    except InputError as error:
        return Diagnosis("broken", name, str(error))
    if target is None and (reason := framework.no_wheel_reason()):
        fix = "Name an interpreter or a wheel with your own build as the target."
        return Diagnosis("note", name, reason, fix)
    if target is None:
        what = "its CPU build" if cpu_index(name) else "it"
        fix = f"`speedstats compare` installs {what} into the cache on first use."
        return Diagnosis("note", name, "not installed", fix)
    try:
        version, counts, unusable = check_import(target)
    except InputError as error:
        fix = framework.import_advice(target.python)
        if target.root:
            fix = f"Run `speedstats env remove {target.root.name}`; the next run installs it again."
        return Diagnosis("broken", name, f"{target.origin}, does not import: {error}", fix)
    if unusable:
        return Diagnosis("broken", name, f"{version} {unusable[0]}", unusable[1])
    if not counts and (gpu := hardware.usable_gpu()):
        fact = f"{version}, {target.origin}; it cannot use {gpu}"
        return Diagnosis("note", name, fact, framework.device_advice)
    devices = ["cpu", *(f"{kind} ×{count}" for kind, count in counts.items())]
    return Diagnosis("ok", name, f"{version}, {target.origin}; devices: {', '.join(devices)}")
