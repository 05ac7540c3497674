"""Measuring a case's peak memory, and finding the largest batch that fits."""

import operator
from collections.abc import Iterable, Mapping
from dataclasses import replace

from speedstats.core import clock
from speedstats.measure import faults
from speedstats.measure.attempt import Attempt
from speedstats.measure.faults import SideFault
from speedstats.measure.trial import build, process_key, watched_gpus
from speedstats.measure.worker_pool import WorkerPool
from speedstats.plan.cases import PlannedCase
from speedstats.results.records import Notice
from speedstats.worker.protocol import Peak, PeakMemory, Time

LARGEST_BATCH_SIZE = 2**20
_STEPS = 2
"""The optimizer's state is in place only from the second step on."""
# With its threshold fixed, glibc returns every large block at once, so that a peak is what was in
# use. Left to move, it makes one process's peak differ from the next one's.
_EXACT = {"allocator": "system", "env": {"MALLOC_MMAP_THRESHOLD_": "131072"}}


def peaks(pool: WorkerPool, case: PlannedCase) -> dict[str, Peak]:
    """Run the case in fresh processes, and return the peak of each side that could run it."""
    if case.given["device"] != "cpu":
        return _peaks_on_device(pool, case)
    found, short = _peaks_of(pool, case, pool.setups)
    for role in short if len(pool.setups) > 1 else ():
        found |= _peaks_of(pool, case, [role])[0]
    return found


def largest_batches(pool: WorkerPool, case: PlannedCase, deadline: float) -> Attempt:
    values, failed, notices = {}, {}, []
    for role in pool.setups:
        with pool.only([role], **_EXACT) as alone:
            fitting, too_large, fault = _search(alone, case, deadline)
        if fault and not (fitting and fault.status == "oom"):
            failed[role] = fault
        elif too_large == fitting + 1:
            values[role] = float(fitting)
        else:
            message = f"The search ended early: the {role} fits a batch of at least {fitting}."
            notices.append(Notice(code="search", message=message, remedy="Raise --budget."))
    return Attempt(values=values, faults=failed, notices=tuple(notices))


def _search(
    pool: WorkerPool, case: PlannedCase, deadline: float
) -> tuple[int, int, SideFault | None]:
    """Return the largest size that fitted, the smallest that did not, and the last fault."""
    fitting, too_large, fault = 0, LARGEST_BATCH_SIZE + 1, None
    # Batch normalisation may refuse a batch of 1, so that comes only if 2 does not fit.
    size = 2
    while fitting + 1 < too_large and clock.now() < deadline:
        failed = _run(pool, case.with_batch_size(size))
        if failed and pool.cases_served > 1:  # What smaller batches left behind may be the cause.
            failed = _run(pool, case.with_batch_size(size))
        if not failed:
            fitting = size
        elif (fault := next(iter(failed.values()))).status == "oom":
            too_large = size
        else:
            break
        size = (fitting + too_large) // 2 if fault else min(2 * size, LARGEST_BATCH_SIZE)
    return fitting, too_large, fault


def _peaks_on_device(pool: WorkerPool, case: PlannedCase) -> dict[str, Peak]:
    """Run one side at a time. If one keeps no peak, use for both what the driver says they took."""
    found: dict[str, Peak] = {}
    taken, watched = {}, watched_gpus(pool, case)

    def used() -> list[int]:
        return [(gpu.memory_bytes() or (0, 0))[0] for gpu in watched]

    for role in pool.setups:
        with pool.only([role], **_EXACT) as alone:
            before = used()
            _run(alone, case)
            taken[role] = max(map(operator.sub, used(), before), default=0)
            found |= _largest(alone.ask_all(PeakMemory()))
    if all(each.device_bytes for each in found.values()) or min(taken[r] for r in found) <= 0:
        return found
    return {role: replace(each, device_bytes=taken[role]) for role, each in found.items()}


def _peaks_of(
    pool: WorkerPool, case: PlannedCase, roles: Iterable[str]
) -> tuple[dict[str, Peak], list[str]]:
    """Return those sides' peaks, and the roles of the ones that ran short of memory."""
    with pool.only(roles, **_EXACT) as fresh:
        short = [role for role, fault in _run(fresh, case).items() if faults.may_lack_memory(fault)]
        return _largest(fresh.ask_all(PeakMemory())), short


def _largest(replies: Mapping[str, list[Peak]]) -> dict[str, Peak]:
    return {
        role: Peak(
            host_bytes=max(rank.host_bytes for rank in ranks),
            device_bytes=max(rank.device_bytes or 0 for rank in ranks) or None,
        )
        for role, ranks in replies.items()
    }


def _run(pool: WorkerPool, case: PlannedCase) -> dict[str, SideFault]:
    pool.use(process_key(case))
    build(pool, case)
    for _ in range(_STEPS):
        pool.ask_all(Time(steps=1))
    return dict(pool.faults)
