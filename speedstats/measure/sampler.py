"""Sampling a side's Python stacks from outside, with py-spy. The side needs nothing installed."""

import contextlib
import signal
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

import msgspec

from speedstats.core import children
from speedstats.measure import command
from speedstats.measure.worker_pool import WorkerPool
from speedstats.plan.workloads import Workload
from speedstats.worker.protocol import AllowSampling, Time

_RATE_HZ = 1000
# Without --nonblocking, py-spy would pause every thread for each sample.
_OPTIONS = (
    f"--rate={_RATE_HZ}",
    "--idle",
    "--nonblocking",
    "--full-filenames",
    "--format=speedscope",
)
_REQUEST_S = 0.1
_GRACE_S = 5.0
_STARTER = """
def speedstats_starter():
    import subprocess, sys
    sys.exit(subprocess.call(sys.argv[1:]))
speedstats_starter()
"""
"""py-spy gives up unless it finds a Python process at once, and a shell may start one late."""


class NoSamples(Exception):
    """The message says why a side could not be sampled."""


@dataclass(frozen=True)
class Frame:
    name: str
    file: str = ""
    line: int = 0


Stacks = Counter[tuple[Frame, ...]]
"""This counts how often each stack was seen. A stack starts with its outermost frame."""


@dataclass(frozen=True)
class Sampled:
    stacks: Stacks
    step_s: float
    """The time of one step, or one run of a command, that these samples stand for."""


def sample_steps(pool: WorkerPool, role: str, seconds: float) -> Sampled:
    """Run the built case for about that long. Return the first rank's stacks inside its steps."""
    out = pool.setups[role].folder / "stacks.json"
    if not pool.ask(role, AllowSampling()):
        raise NoSamples("its worker failed")
    started, steps, total_steps, total_s = time.monotonic(), 1, 0, 0.0
    with _attached(pool.groups[role].ranks[0].process.pid, out):
        while True:
            asked = time.monotonic()
            if not (ranks := pool.ask(role, Time(steps))):
                raise NoSamples("its worker failed")
            total_steps, total_s = total_steps + steps, total_s + ranks[0].seconds
            took_s = time.monotonic() - asked
            if time.monotonic() + took_s > started + seconds:
                break
            steps *= 2 if took_s < _REQUEST_S / 2 else 1
    return Sampled(_read(out, _inside_step), total_s / total_steps)


def sample_command(pool: WorkerPool, role: str, workload: Workload) -> Sampled:
    """Run a command once. Return the stacks of the main thread of each of its Python processes."""
    out = pool.setups[role].folder / "stacks.json"
    out.unlink(missing_ok=True)
    under = [*_py_spy(out), "--subprocesses", "--", sys.executable, "-I", "-S", "-c", _STARTER]
    if not command.run_once(pool, role, workload, under=under):
        raise NoSamples("py-spy could not follow the command")
    stacks = _read(out, lambda stack: () if any(map(_is_aside, stack)) else stack)
    return Sampled(stacks, stacks.total() / _RATE_HZ)


def _is_aside(frame: Frame) -> bool:
    """Tell whether a frame is of another thread, or of the process that started the command."""
    starts_thread = frame.name.endswith("_bootstrap") and frame.file.endswith("threading.py")
    return starts_thread or frame.name == "speedstats_starter"


def _py_spy(out: Path) -> list[str]:
    files = metadata.files("py-spy") or []
    program = next(str(file.locate()) for file in files if file.name == "py-spy")
    return [program, "record", *_OPTIONS, f"--output={out}"]


@contextlib.contextmanager
def _attached(pid: int, out: Path) -> Iterator[None]:
    out.unlink(missing_ok=True)
    with children.start([*_py_spy(out), f"--pid={pid}"]) as process:
        try:
            assert process.stdout
            said = process.stdout.readline().decode(errors="replace").strip()
            if "Sampling process" not in said:
                raise NoSamples(f"py-spy said “{said}”")
            yield
            process.send_signal(signal.SIGINT)
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.communicate(timeout=_GRACE_S)
        finally:
            children.end(process)


def _inside_step(stack: tuple[Frame, ...]) -> tuple[Frame, ...]:
    """Keep the frames from the worker's timed loop on."""
    starts = [n for n, frame in enumerate(stack) if frame.name == "time_steps"]
    return stack[starts[0] :] if starts else ()


@dataclass(frozen=True)
class _Thread:
    samples: list[tuple[int, ...]]


@dataclass(frozen=True)
class _Speedscope:
    profiles: list[_Thread]
    shared: dict[str, list[Frame]]


def _read(out: Path, wanted: Callable[[tuple[Frame, ...]], tuple[Frame, ...]]) -> Stacks:
    try:
        found = msgspec.json.decode(out.read_bytes(), type=_Speedscope)
    except (OSError, msgspec.DecodeError) as error:
        raise NoSamples("py-spy wrote no profile") from error
    frames, stacks = found.shared["frames"], Stacks()
    for numbers, count in Counter(s for thread in found.profiles for s in thread.samples).items():
        if stack := wanted(tuple(frames[number] for number in numbers)):
            stacks[stack] += count
    if not stacks:
        raise NoSamples("py-spy took no samples")
    return stacks
