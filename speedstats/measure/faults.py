"""A side's failure, and what kind it is."""

import contextlib
import re
import signal
from pathlib import Path

from speedstats.results.records import FAILED_STATUSES, Fault, Status
from speedstats.results.signatures import signature

# Only an exception's own first line, or a dying process's fatal log lines, are searched: the same
# phrases turn up in advice, and in warnings of runs that die of something else.
_OUT_OF_MEMORY = re.compile(
    r"(CUDA|HIP|XPU|MPS backend)( error:)? out of memory|hipErrorOutOfMemory"
    r"|(PI|UR_RESULT)_ERROR_OUT_OF_(RESOURCES|DEVICE_MEMORY)|RESOURCE_EXHAUSTED"
    r"|can't allocate memory|DefaultCPUAllocator: not enough memory|allocate failed"
    r"|CU(BLAS|DNN)_STATUS_ALLOC_FAILED|std::bad_alloc|Cannot allocate memory"
    r"|Failed to allocate memory|Out of memory allocating"
    r"|Error!? ?: [Oo]ut of memory|: out of memory \(2\)"
    r"|DataLoader worker \(pid \d+\) is killed by signal: Bus error"
)
_MEMORY_ERROR = re.compile(r"^\w*MemoryError")
_FATAL_LINE = re.compile(r"^F\d{4,8} .*|^\s*what\(\):.*|Check failed.*", re.MULTILINE)
# A name with a dot is missing from a package that is there.
_NO_MODULE = re.compile(r"No module named '?\w+'?\.?$")
_ADDING_A_PACKAGE = (
    "If it is a package, add it to packages in speedstats.toml: under [build] for a revision, "
    "or under [targets.NAME] for any other target. For one run, use --baseline-package and "
    "--candidate-package."
)


class SideFault(Exception):
    """One side cannot go on with the case."""

    def __init__(
        self, status: Status, message: str, log: str = "", cause: str = "", signal_name: str = ""
    ) -> None:
        """`cause` gives the signature, if the message would tell similar failures apart."""
        super().__init__(message)
        self.status, self.signal_name = status, signal_name
        self.fault = Fault(message=message, signature=signature(cause or message), log=log)


class Inaccurate(SideFault):
    """A side's numbers are wrong. That was measured, so trying again would not change it."""


class Unreadable(SideFault):
    """A command ran, and its output lacks what it was meant to have."""


def from_exception(message: str, prefix: str, log: str) -> SideFault:
    first = message.partition("\n")[0]
    if wording := _OUT_OF_MEMORY.search(first) or _MEMORY_ERROR.search(first):
        return SideFault("oom", prefix + message, log, wording[0])
    if _NO_MODULE.search(first):
        advised = f"{first.rstrip('.')}. {_ADDING_A_PACKAGE}{message.removeprefix(first)}"
        return SideFault("error", prefix + advised, log, prefix + message)
    return SideFault("error", prefix + message, log)


def from_exit(code: int | None, who: str, log: str, *, kernel_killed: bool = False) -> SideFault:
    """`kernel_killed` says whether the kernel's OOM killer has acted since the worker started."""
    if code is None:
        return SideFault("crashed", f"{who} closed its connection to speedstats.", log)
    if code >= 0:
        message = f"{who} exited with status {code} before it gave a result."
        return SideFault("crashed", message, log)
    name = next((each.name for each in signal.Signals if each == -code), f"signal {-code}")
    wordings = filter(None, map(_OUT_OF_MEMORY.search, _FATAL_LINE.findall(log)))
    if name == "SIGABRT" and (wording := next(wordings, None)):
        return SideFault("oom", f"{who} aborted when an allocation failed.", log, wording[0])
    if name == "SIGKILL" and kernel_killed:
        return SideFault("oom", f"{who} was killed by the kernel when memory ran out.", log)
    hint = " The kernel sends that when memory runs out." if name == "SIGKILL" else ""
    return SideFault("crashed", f"{who} died of {name}.{hint}", log, signal_name=name)


def may_lack_memory(fault: SideFault) -> bool:
    return fault.status == "oom" or fault.signal_name == "SIGKILL"


def is_worth_retrying(fault: SideFault) -> bool:
    """Tell whether the fault may be chance. A lack of memory is confirmed in its own way."""
    return fault.status in {*FAILED_STATUSES} - {"oom"} and not isinstance(fault, Inaccurate)


def kernel_kills() -> int:
    """Count the processes that the OOM killer has ended, or return 0 if the system is silent."""
    with contextlib.suppress(OSError):
        if count := re.search(r"^oom_kill (\d+)$", Path("/proc/vmstat").read_text(), re.MULTILINE):
            return int(count[1])
    return 0
