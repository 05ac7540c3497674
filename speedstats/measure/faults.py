"""A side's failure, and what kind it is."""

import re
import signal

from speedstats.results.records import Fault, Status

# Only an exception's own first line, or a dying process's last words, are searched: the same
# phrases turn up in advice, and in warnings of runs that die of something else.
_OUT_OF_MEMORY = re.compile(
    r"^\w*MemoryError|(CUDA|HIP|XPU|MPS backend)( error:)? out of memory|hipErrorOutOfMemory"
    r"|(PI|UR_RESULT)_ERROR_OUT_OF_(RESOURCES|DEVICE_MEMORY)|RESOURCE_EXHAUSTED"
    r"|can't allocate memory|DefaultCPUAllocator: not enough memory|allocate failed"
    r"|CU(BLAS|DNN)_STATUS_ALLOC_FAILED|std::bad_alloc"
)
_FATAL_LINE = re.compile(r"^F\d{4,8} .*|^\s*what\(\):.*|Check failed.*", re.MULTILINE)


class SideFault(Exception):
    """One side cannot go on with the case."""

    def __init__(self, status: Status, message: str, log: str = "") -> None:
        super().__init__(message)
        self.status = status
        self.fault = Fault(message=message, log=log)


def from_exception(message: str, prefix: str, log: str) -> SideFault:
    is_oom = _OUT_OF_MEMORY.search(message.partition("\n")[0])
    return SideFault("oom" if is_oom else "error", prefix + message, log)


def from_exit(code: int | None, who: str, log: str) -> SideFault:
    if code is None:
        return SideFault("crashed", f"{who} closed its connection to speedstats.", log)
    if code >= 0:
        return SideFault("crashed", f"{who} exited with status {code}.", log)
    name = next((each.name for each in signal.Signals if each == -code), f"signal {-code}")
    if name == "SIGABRT" and any(map(_OUT_OF_MEMORY.search, _FATAL_LINE.findall(log))):
        return SideFault("oom", f"{who} aborted when an allocation failed.", log)
    hint = " The kernel sends that when memory runs out." if name == "SIGKILL" else ""
    return SideFault("crashed", f"{who} died of {name}.{hint}", log)
