"""Adding to a slower case where its time went, within a share of the run's time."""

import hashlib
import math
import re
import statistics
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from speedstats.core import clock
from speedstats.core.text import one_line
from speedstats.frameworks import find_framework
from speedstats.measure import breakdown, function_profile
from speedstats.measure.sampler import NoSamples
from speedstats.measure.trial import build
from speedstats.measure.worker_pool import WorkerPool
from speedstats.method.cases import needs_trial
from speedstats.method.suite_speed import speeds_of
from speedstats.results.records import Breakdown, Case, Notice
from speedstats.run.progress import Progress
from speedstats.run.state import CaseEntry, RunState

_WORST_FEW = 3
_SHARE_OF_THE_RUN = 0.1
_MOST_S = 20.0
"""A profile of one case gains little from more time than this."""
_SAMPLER_START_S = 0.2
_SHARE_FOR_SAMPLING = 0.5
"""The rest is for the operators, and for reading the samples and the sources."""
_TRACE_NAME = re.compile(r"-[0-9a-f]{8}-(baseline|candidate)\.json$")
_NO_OPERATORS = Notice(
    code="profile", message="No operators are listed: that needs PyTorch's profiler on both sides."
)
_NO_TIME = Notice(
    code="profile",
    message="Profiling it would have taken over a tenth of the run.",
    remedy="To see which lines slowed down, add --profile.",
)


class Profiler:
    def __init__(self, pool: WorkerPool, state: RunState, progress: Progress) -> None:
        self._pool, self._state, self._options = pool, state, state.job.options
        self._progress, self._spent_s = progress, 0.0
        self._explained: set[object] = set()

    def explain(self, family: Sequence[CaseEntry], left_s: float) -> None:
        """Break a slower step down once, while the processes of its last trial still hold it."""
        slower = [
            entry for entry in family if _can_explain(entry) and entry.case.verdict == "slower"
        ]
        if not slower or len(self._pool.groups) < 2 or slower[0].family in self._explained:
            return
        entry = min(slower, key=_speed)
        step_ms, seconds = _step_ms(entry.case), self._seconds_for(entry, left_s)
        if step_ms["candidate"] <= step_ms["baseline"]:
            return  # Only a metric is slower, and a profile of the whole step cannot say why.
        is_too_early = seconds is not None and seconds < _least_s(step_ms)
        if is_too_early and needs_trial(entry.case, self._state.conditions):
            return
        self._explained.add(entry.family)
        found = breakdown.phases(self._pool, step_ms)
        notices: list[Notice] = []
        if seconds is not None:
            self._progress.show(f"profiling {entry.case.workload}")
            started = clock.now()
            found, notices = self._profiled(entry, found, step_ms, seconds)
            self._spent_s += (took_s := clock.now() - started)
            if self._options.verbose:
                self._progress.say(one_line(f"Profiling {entry.case.id} took {took_s:.1f} s."))
        self._state.update(entry, replace(entry.case, breakdown=found), notices)

    def _seconds_for(self, entry: CaseEntry, left_s: float) -> float | None:
        """Return None unless the case is among the worst few, by all the speeds so far."""
        if self._options.profile:
            return math.inf
        tolerance = self._state.settings.tolerance
        slow = [
            e for e in self._state.entries if _can_explain(e) and _speed(e) * (1 + tolerance) < 1
        ]
        worst = [*dict.fromkeys(each.family for each in sorted(slow, key=_speed))][:_WORST_FEW]
        frameworks = {setup.target.framework for setup in self._pool.setups.values()}
        if entry.family not in worst or not entry.case.confirmed or len(frameworks) > 1:
            return None
        allowed_s = _SHARE_OF_THE_RUN * (clock.now() - self._state.started) - self._spent_s
        waiting = sum(family not in self._explained for family in worst)
        return min(allowed_s / waiting, left_s, _MOST_S)

    def _profiled(
        self, entry: CaseEntry, found: Breakdown, step_ms: dict[str, float], seconds: float
    ) -> tuple[Breakdown, list[Notice]]:
        pool, planned, until = self._pool, entry.planned, clock.now() + seconds
        pair_s, notices = sum(step_ms.values()) / 1000, []
        if seconds < _least_s(step_ms):
            return found, [_NO_TIME]
        if planned.workload.kind == "pytest":
            build(pool, planned)  # The test has ended.
        frameworks = [find_framework(setup.target.framework) for setup in pool.setups.values()]
        # Two frameworks or workloads share no functions, and an ONNX file has none.
        is_one_source = not any(own.workload or own.exported for own in pool.setups.values())
        if frameworks[0] == frameworks[1] and is_one_source and planned.workload.kind != "onnx":
            sampling_s = _SHARE_FOR_SAMPLING * min(
                seconds, clock.now() - self._state.started, _MOST_S
            )
            try:
                ratio = _median_ratio(entry.case)
                slower = function_profile.functions(pool, planned, step_ms, ratio, sampling_s)
                found = replace(found, functions=slower)
            except (NoSamples, OSError) as error:
                notices.append(Notice(code="profile", message=f"No line is named: {error}."))
        has_operators = planned.workload.kind != "command" and all(
            each and each.can_profile for each in frameworks
        )
        is_hooked = has_operators and until - clock.now() > 2 * pair_s
        if is_hooked:
            traces = (
                _trace_paths(entry.case.id, self._options.traces) if self._options.profile else {}
            )
            found = breakdown.with_operators(found, pool, step_ms, until - clock.now(), traces)
        if self._options.profile and not found.operators:
            notices.append(_NO_OPERATORS)
        if is_hooked or planned.workload.kind == "pytest":
            pool.clear()  # A profiler leaves hooks behind, which would slow the next case.
        return found, notices


def earlier_traces(folder: Path) -> list[Path]:
    return [path for path in folder.glob("*.json") if _TRACE_NAME.search(path.name)]


def _can_explain(entry: CaseEntry) -> bool:
    """Tell whether the case is a time or a rate, of a step that can be run again."""
    trials, planned = entry.case.candidate.trials, entry.planned
    if not trials or planned.scenario != "performance" or not speeds_of([entry.case]):
        return False
    return planned.workload.kind == "command" or not trials[-1].is_single_shot


def _least_s(step_ms: dict[str, float]) -> float:
    return sum(step_ms.values()) / 1000 + _SAMPLER_START_S


def _speed(entry: CaseEntry) -> float:
    return entry.case.relative_speed.estimate if entry.case.relative_speed else 1


def _step_ms(case: Case) -> dict[str, float]:
    """Return each side's time for a step. A relative speed is more precise than the two times."""
    assert case.baseline and case.baseline.value and case.relative_speed
    if not case.baseline.trials[-1].step_ms:
        before_ms = case.baseline.value
        return {"baseline": before_ms, "candidate": before_ms / case.relative_speed.estimate}
    return {
        role: statistics.fmean(each for trial in side.trials for each in trial.step_ms)
        for role, side in {"baseline": case.baseline, "candidate": case.candidate}.items()
    }


def _median_ratio(case: Case) -> float:
    assert case.baseline
    before, after = (
        statistics.median(each for trial in side.trials for each in trial.step_ms or trial.samples)
        for side in (case.baseline, case.candidate)
    )
    return after / before if before else 1


def _trace_paths(case_id: str, folder: Path) -> dict[str, Path]:
    folder.mkdir(parents=True, exist_ok=True)
    digest = hashlib.sha256(case_id.encode(errors="replace")).hexdigest()[:8]
    name = re.sub(r"[^A-Za-z0-9]+", "-", case_id.partition(" ")[0]).strip("-")[-60:]
    return {role: folder / f"{name}-{digest}-{role}.json" for role in ("baseline", "candidate")}
