"""Adding to a slower case where its time went."""

import hashlib
import re
from dataclasses import replace
from pathlib import Path

from speedstats.measure.breakdown import break_down
from speedstats.measure.worker_pool import Bench
from speedstats.plan.options import Options
from speedstats.results.records import Notice
from speedstats.run.state import Entry

_TRACE_NAME = re.compile(r"-[0-9a-f]{8}-(baseline|candidate)\.json$")
_NO_PROFILE = Notice(
    code="profile", message="It has no profile: that needs PyTorch's profiler on both sides."
)


def explain(bench: Bench, entry: Entry, options: Options) -> None:
    """Once, after the trial that found it slower, while that trial's processes still hold it."""
    case = entry.case
    is_due = case.verdict == "slower" and not case.breakdown and len(bench.teams) == 2
    if not is_due or entry.planned.scenario != "performance":
        return
    can_profile = all(setup.target.framework == "torch" for setup in bench.setups.values())
    traces = _trace_paths(case.id, options.traces) if options.profile and can_profile else {}
    found = break_down(bench, case, traces)
    if options.profile and not found.operators:
        entry.notices += (_NO_PROFILE,)
        case = replace(case, warnings=(*case.warnings, _NO_PROFILE))
    entry.case = replace(case, breakdown=found)
    if traces:
        bench.clear()  # A profiler leaves hooks behind, which would colour the next case.


def earlier_traces(folder: Path) -> list[Path]:
    return [path for path in folder.glob("*.json") if _TRACE_NAME.search(path.name)]


def _trace_paths(case_id: str, folder: Path) -> dict[str, Path]:
    folder.mkdir(parents=True, exist_ok=True)
    digest = hashlib.sha256(case_id.encode(errors="replace")).hexdigest()[:8]
    name = re.sub(r"[^A-Za-z0-9]+", "-", case_id.partition(" ")[0]).strip("-")[-60:]
    return {role: folder / f"{name}-{digest}-{role}.json" for role in ("baseline", "candidate")}
