"""Running a command once, in a side's own checkout and environment."""

import os
import re
import shlex
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from speedstats.core.text import ANSI_ESCAPE
from speedstats.measure import faults, launch
from speedstats.measure.faults import SideFault
from speedstats.measure.worker_pool import WorkerPool, folder_of
from speedstats.measure.worker_process import LOG_BYTES
from speedstats.plan.workloads import OUT, Workload
from speedstats.targets.checkout import Checkout
from speedstats.worker.protocol import CommandCost, RunCommand

_SIGNALLED = 128
"""A shell adds this to the number of the signal that ended its command."""
_LINE_CHARACTERS = 300


@dataclass(frozen=True)
class Finished:
    """The files last until this side's next run."""

    cost: CommandCost
    stdout: Path
    stderr: Path
    out: Path
    """The command was given this for `{out}`. Its folder holds nothing else."""

    @property
    def log(self) -> str:
        return _log(self.stdout, self.stderr)


def run_once(
    pool: WorkerPool, role: str, workload: Workload, under: Sequence[str] = ()
) -> Finished | None:
    """Return None if the side has failed. The pool then has its fault.

    `under` is a program with its arguments, such as a profiler, that is to start the command.
    """
    setup = pool.setups[role]
    workload, folder = setup.workload or workload, setup.folder / "command"
    shutil.rmtree(folder, ignore_errors=True)
    stdout, stderr, out = folder / "stdout", folder / "stderr", folder / "written" / "out"
    out.parent.mkdir(parents=True)
    text = workload.source.replace(OUT, shlex.quote(str(out)))
    request = RunCommand(
        command=shlex.join([*under, "/bin/sh", "-c", text]) if under else text,
        folder=str(folder_of(workload.folder, setup.target)),
        env=launch.command_environment(setup),
        stdout=str(stdout),
        stderr=str(stderr),
    )
    ranks = pool.ask(role, request)
    if not ranks:
        fault = pool.faults[role]
        message = fault.fault.message.replace("The worker gave no answer", "It did not end")
        pool.fail(role, SideFault(fault.status, message, _log(stdout, stderr)))
    elif code := ranks[0].exit_code:
        fault, checkout = _exit_fault(code, _log(stdout, stderr)), setup.target.checkout
        # Only the baseline may be too old for a script. For the candidate that is a failure.
        if role == "baseline" and checkout:
            fault = _absent_script(workload, checkout, fault) or fault
        pool.fail(role, fault)
    return None if role in pool.faults else Finished(ranks[0], stdout, stderr, out)


def _absent_script(workload: Workload, checkout: Checkout, fault: SideFault) -> SideFault | None:
    """Find a file that the command and its error both name, and that only the work tree has."""
    for word in re.findall(r"[\w./+-]+", workload.source):
        file = Path(workload.folder or "", word)
        is_named = file.name in fault.fault.message and os.path.isfile(file)
        if is_named and not checkout.map_path(file).exists():
            return SideFault("missing", f"This side has no {word}.")
    return None


def _exit_fault(code: int, log: str) -> SideFault:
    if code < 0 or _SIGNALLED < code < _SIGNALLED + 32:
        return faults.from_exit(code if code < 0 else _SIGNALLED - code, "The command", log)
    last = log.strip().rpartition("\n")[2].strip()[:_LINE_CHARACTERS]
    return faults.from_exception(last, f"The command exited with status {code}. ", log)


def _log(*streams: Path) -> str:
    tails = []
    for path in filter(Path.exists, streams):
        with path.open("rb") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - LOG_BYTES // len(streams), 0))
            tails.append(file.read().decode(errors="replace").rstrip())
    return ANSI_ESCAPE.sub("", "\n".join(filter(None, tails)))
