"""What works on this machine, and how to mend the rest. Nothing is installed."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import psutil
from rich.filesize import decimal

from speedstats.core.errors import InputError
from speedstats.core.paths import cache_dir
from speedstats.targets import installer, oneflow
from speedstats.targets.import_check import Imported, check_import
from speedstats.targets.prepare import ready_framework
from speedstats.targets.pythons import find_python
from speedstats.targets.spec import FRAMEWORKS
from speedstats.targets.target import Target

BOTH_FRAMEWORKS_BYTES = 10 * 10**9


@dataclass(frozen=True)
class Diagnosis:
    state: Literal["ok", "note", "broken"]
    """A note limits some uses, or will mend itself; what is broken stops a comparison."""
    subject: str
    fact: str
    fix: str = ""


def examine() -> Iterator[Diagnosis]:
    """Yields as it goes, since importing a framework takes seconds."""
    essentials = [_uv(), _cache()]
    yield from essentials
    yield from (_git(), _compiler(), _cores())
    if all(finding.state != "broken" for finding in essentials):
        if oneflow.has_wheel():
            yield _oneflow_python()
        for framework in FRAMEWORKS:
            yield _framework(framework)


def _uv() -> Diagnosis:
    try:
        done = installer.run_uv("--version")
    except InputError as error:
        return Diagnosis("broken", "uv", str(error))
    if done.returncode:
        return Diagnosis("broken", "uv", installer.output_end(done).strip(), "Install it again.")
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
    if free_bytes < BOTH_FRAMEWORKS_BYTES:
        fix = (
            f"Both frameworks take about {decimal(BOTH_FRAMEWORKS_BYTES)}. Free some with "
            "`speedstats env remove`, or set SPEEDSTATS_CACHE to a larger disk."
        )
        return Diagnosis("note", "cache", fact, fix)
    return Diagnosis("ok", "cache", fact)


def _git() -> Diagnosis:
    if path := shutil.which("git"):
        return Diagnosis("ok", "git", path)
    return Diagnosis(
        "note", "git", "not on PATH", "Install it to measure commits or the work tree."
    )


def _compiler() -> Diagnosis:
    # The ones that torch.compile looks for.
    name = os.environ.get("CXX") or ("clang++" if psutil.MACOS else "g++")
    if path := shutil.which(name):
        return Diagnosis("ok", "C++ compiler", path)
    fix = "torch.compile needs one on the CPU. Install it, or set CXX to another."
    return Diagnosis("note", "C++ compiler", f"{name} is not on PATH", fix)


def _cores() -> Diagnosis:
    usable = psutil.cpu_count() if psutil.MACOS else len(psutil.Process().cpu_affinity())
    fact = f"{usable} usable, with {decimal(psutil.virtual_memory().available)} of memory free"
    if usable == 1:
        fix = "Two ranks on the CPU would take turns. Use --world-size 1, or more cores."
        return Diagnosis("note", "cores", fact, fix)
    return Diagnosis("ok", "cores", fact)


def _oneflow_python() -> Diagnosis:
    subject = f"Python {oneflow.PYTHON}"
    if python := find_python(oneflow.PYTHON):
        return Diagnosis("ok", subject, str(python))
    fix = f"It is fetched when OneFlow is installed. Offline, put python{oneflow.PYTHON} on PATH."
    return Diagnosis("note", subject, "not found", fix)


def _framework(name: str) -> Diagnosis:
    try:
        target = ready_framework(name)
    except InputError as error:
        return Diagnosis("broken", name, str(error))
    if target is None:
        return _absent(name)
    try:
        imported = check_import(target)
    except InputError as error:
        return Diagnosis(
            "broken", name, f"{target.origin}, does not import: {error}", _mend(target)
        )
    return Diagnosis("ok", name, f"{imported.version}, {target.origin}; {_devices(imported)}")


def _absent(name: str) -> Diagnosis:
    if name == "oneflow" and not oneflow.has_wheel():
        fix = "Name an interpreter or a wheel with your own build as the target."
        return Diagnosis("note", name, oneflow.no_wheel_message(), fix)
    fix = "`speedstats compare` installs it into the cache on first use."
    return Diagnosis("note", name, "not installed", fix)


def _mend(target: Target) -> str:
    if target.root:
        return f"Run `speedstats env remove {target.root.name}`; the next run installs it again."
    if target.framework == "oneflow":
        needed = " ".join(f"'{each}'" for each in oneflow.companions({}))
        return f"Run `{target.python} -m pip install {needed}`, or name {oneflow.RELEASE} instead."
    return "Install it again, or name a version as the target, such as torch==2.13.0."


def _devices(imported: Imported) -> str:
    accelerators = [f"{kind} ×{count}" for kind, count in imported.accelerators.items()]
    return f"devices: {', '.join(['cpu', *accelerators])}"
