"""A case's peak memory, and the largest batch that fits."""

from collections.abc import Iterable

from speedstats.core import clock
from speedstats.measure import faults
from speedstats.measure.faults import SideFault
from speedstats.measure.trial import Attempt, build, group_of
from speedstats.measure.worker_pool import Bench
from speedstats.plan.cases import PlannedCase
from speedstats.results.records import Notice

LARGEST_BATCH_SIZE = 2**20
_STEPS = 2
"""The second is the first with the optimizer's state in place."""
# With its threshold fixed, glibc returns every large block at once, so that a peak is what was in
# use. Left to move, it makes one process's peak differ from the next one's.
_EXACT = {"allocator": "system", "env": {"MALLOC_MMAP_THRESHOLD_": "131072"}}


def peaks(bench: Bench, case: PlannedCase) -> dict[str, tuple[int, int | None]]:
    """Bytes on the host and the device, for each side that ran the case in fresh processes."""
    found, short = _peaks_of(bench, case, bench.setups)
    for role in short if len(bench.setups) > 1 else ():
        found |= _peaks_of(bench, case, [role])[0]
    return found


def largest_batches(bench: Bench, case: PlannedCase, deadline: float) -> Attempt:
    values, failed, notices = {}, {}, []
    for role in bench.setups:
        with bench.aside([role], **_EXACT) as alone:
            fitting, too_large, fault = _search(alone, case, deadline)
        if fault and not (fitting and fault.status == "oom"):
            failed[role] = fault
        elif too_large == fitting + 1:
            values[role] = float(fitting)
        else:
            message = f"The search ended early: the {role} fits a batch of at least {fitting}."
            notices.append(Notice(code="search", message=message, remedy="Raise --budget."))
    return Attempt(values=values, faults=failed, notices=tuple(notices))


def _search(bench: Bench, case: PlannedCase, deadline: float) -> tuple[int, int, SideFault | None]:
    """The largest size seen to fit, the least seen not to, and the last fault."""
    fitting, too_large, fault = 0, LARGEST_BATCH_SIZE + 1, None
    # Batch normalisation may refuse a batch of 1, so that comes only if 2 does not fit.
    size = 2
    while fitting + 1 < too_large and clock.now() < deadline:
        failed = _run(bench, case.with_batch_size(size))
        if failed and bench.cases_served > 1:  # What smaller batches left behind may be the cause.
            failed = _run(bench, case.with_batch_size(size))
        if not failed:
            fitting = size
        elif (fault := next(iter(failed.values()))).status == "oom":
            too_large = size
        else:
            break
        size = (fitting + too_large) // 2 if fault else min(2 * size, LARGEST_BATCH_SIZE)
    return fitting, too_large, fault


def _peaks_of(
    bench: Bench, case: PlannedCase, roles: Iterable[str]
) -> tuple[dict[str, tuple[int, int | None]], list[str]]:
    """Also the sides that ran short of memory."""
    with bench.aside(roles, **_EXACT) as fresh:
        short = [role for role, fault in _run(fresh, case).items() if faults.may_lack_memory(fault)]
        answers = fresh.together("peak_memory")
    return {
        role: (max(host for host, _ in ranks), max(device or 0 for _, device in ranks) or None)
        for role, ranks in answers.items()
    }, short


def _run(bench: Bench, case: PlannedCase) -> dict[str, SideFault]:
    bench.use(group_of(case))
    build(bench, case)
    for _ in range(_STEPS):
        bench.together("time", lambda role: {"count": 1, "slowdown": 0, "core": None})
    return dict(bench.faults)
