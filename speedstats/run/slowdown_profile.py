"""Adding to a slower case where its time went."""

import hashlib
import re
from dataclasses import replace
from pathlib import Path

from speedstats.frameworks import find_framework
from speedstats.measure.breakdown import break_down
from speedstats.measure.trial import build
from speedstats.measure.worker_pool import WorkerPool
from speedstats.results.records import Notice
from speedstats.run.state import CaseEntry, RunState

_TRACE_NAME = re.compile(r"-[0-9a-f]{8}-(baseline|candidate)\.json$")
_NO_PROFILE = Notice(
    code="profile", message="It has no profile: that needs PyTorch's profiler on both sides."
)


def explain(pool: WorkerPool, state: RunState, entry: CaseEntry) -> None:
    """Break a slower case down once, while the processes of its last trial still hold it."""
    case, options = entry.case, state.job.options
    is_due = case.verdict == "slower" and not case.breakdown and len(pool.groups) == 2
    planned = entry.planned
    if not is_due or planned.quantity or planned.scenario != "performance":
        return
    if case.candidate.trials[-1].is_single_shot:
        return
    frameworks = [find_framework(setup.target.framework) for setup in pool.setups.values()]
    can_profile = all(each and each.can_profile for each in frameworks)
    traces = _trace_paths(case.id, options.traces) if options.profile and can_profile else {}
    if planned.workload.kind == "pytest" and traces:
        build(pool, planned)  # The test has ended.
    found = break_down(pool, case, traces)
    notices = [_NO_PROFILE] if options.profile and not found.operators else []
    state.update(entry, replace(case, breakdown=found), notices)
    if traces:
        pool.clear()  # A profiler leaves hooks behind, which would slow the next case.


def earlier_traces(folder: Path) -> list[Path]:
    return [path for path in folder.glob("*.json") if _TRACE_NAME.search(path.name)]


def _trace_paths(case_id: str, folder: Path) -> dict[str, Path]:
    folder.mkdir(parents=True, exist_ok=True)
    digest = hashlib.sha256(case_id.encode(errors="replace")).hexdigest()[:8]
    name = re.sub(r"[^A-Za-z0-9]+", "-", case_id.partition(" ")[0]).strip("-")[-60:]
    return {role: folder / f"{name}-{digest}-{role}.json" for role in ("baseline", "candidate")}
