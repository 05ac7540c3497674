"""This process's memory."""

from __future__ import annotations

import contextlib
import resource
import sys


def peak_bytes() -> int:
    """The most that was ever resident."""
    # Linux's ru_maxrss starts from that of the process which started this one.
    with contextlib.suppress(OSError), open("/proc/self/status") as status:
        for line in status:
            if line.startswith("VmHWM:"):
                return int(line.split()[1]) * 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak * 1024


def volunteer_for_killing() -> None:
    """When memory runs out, the kernel should end a worker and spare all else on the machine."""
    with contextlib.suppress(OSError), open("/proc/self/oom_score_adj", "w") as file:
        file.write("1000")
