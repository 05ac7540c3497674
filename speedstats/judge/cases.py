"""Judging a case from its samples and statuses, which a result file holds in full."""

import math
import statistics
from dataclasses import replace

from speedstats.judge import crowding, memory, rules, statuses, stored, untimed
from speedstats.judge.statuses import sides as sides
from speedstats.results.records import Case, Gate, Interval, Measurement, Result
from speedstats.stats import intervals, means
from speedstats.stats.intervals import Design

LONG_TRIALS = 2
"""It takes two to tell a side's own late stall from the machine's."""
_MeansByRole = dict[str, list[means.Means]]


def design_of(result: Result, *, is_ratio: bool | None = None) -> Design:
    """By default, for what the result's cases are chiefly judged by."""
    return Design(
        cases=max(result.plan.size if result.plan else len(result.cases), 1),
        confidence=result.settings.confidence,
        fixed_trials=result.settings.trials,
        is_ratio=result.kind != "run" if is_ratio is None else is_ratio,
    )


def judge_case(case: Case, result: Result) -> Case:
    """The case with its values, verdict and markers. `result` gives the settings and sides."""
    if untimed.is_untimed(case):
        return untimed.judge(case, result)
    design, time_design = design_of(result), design_of(result, is_ratio=False)
    counted = crowding.without_passing_crowds(case, result)
    found = _trial_means(counted)
    logs = dict(zip(found, means.log_times([*found.values()]), strict=True))
    pools = _pools(counted, found)

    def valued(role: str, side: Measurement) -> Measurement:
        if role not in logs:
            return replace(side, value=None, low=None, high=None, plain_mean=None)
        plain = [means.pooled_time(pool[role]) for pool in pools]
        time = intervals.interval(logs[role], time_design, plain)
        return replace(side, value=time.estimate, low=time.low, high=time.high, plain_mean=plain[0])

    baseline = case.baseline and valued("baseline", case.baseline)
    case = replace(case, baseline=baseline, candidate=valued("candidate", case.candidate))
    speed = None
    if statuses.verdict(case, result)[0] is None and (ratios := _differences(logs)):
        pooled = [means.pooled_ratio(*pool.values()) for pool in pools]
        band = math.log1p(result.settings.tolerance)
        if len(pools) > 1 and abs(math.log(pooled[1])) < band < abs(statistics.fmean(ratios)):
            pooled.append(1)  # The long trials saw no difference, so the short ones prove none.
        speed = intervals.interval(ratios, design, pooled)
    return mark_case(replace(case, relative_speed=speed), result)


def mark_case(case: Case, result: Result) -> Case:
    """The case with the verdict and markers that its intervals give."""
    if stored.is_stored(result):
        return stored.judge(case, result)
    if untimed.is_untimed(case):
        return untimed.judge(case, result)
    design, time_design = design_of(result), design_of(result, is_ratio=False)
    verdict, failure = statuses.verdict(case, result)
    speed = None if verdict else case.relative_speed
    time_ms = None if verdict == "mismatch" else time_of(case.candidate)
    speed_bounds, time_bounds = _bounded(speed, design), _bounded(time_ms, time_design)
    if speed and crowding.spoils_ratio(case, result):
        speed = speed_bounds = Interval(estimate=speed.estimate)
    if time_bounds and crowding.spoils_limit(case, result):
        time_bounds = replace(time_bounds, low=0)
    if speed_bounds:
        verdict = rules.verdict(speed_bounds, result.settings.tolerance)
    bounds = speed_bounds, time_bounds
    peak = memory.candidate_bytes(case)
    gates = tuple(replace(gate, marker=rules.marker(gate, *bounds, peak)) for gate in case.gates)
    measured = speed or (time_ms if verdict is None else None)
    return replace(
        case,
        verdict=verdict,
        failure=failure,
        relative_speed=speed,
        confirmed=measured is not None and measured.low is not None,
        gates=gates,
        marker=rules.worst(gate.marker for gate in gates),
    )


def is_unsure(case: Case) -> bool:
    """Whether a judged case was timed, and its verdict or a gate is still open."""
    is_undecided = case.verdict == "unsure" or any(g.marker == "unsure" for g in timed_gates(case))
    return is_undecided and _can_go_on(case) and bool(case.candidate.trials)


def needs_trial(case: Case, result: Result) -> bool:
    """The stopping rule, for a judged case."""
    if not _can_go_on(case):
        return False
    if untimed.is_untimed(case):
        return case.candidate.status == "missing"
    trials, design = len(case.candidate.trials), design_of(result)
    if design.fixed_trials:
        return trials < design.fixed_trials
    if crowding.spoils_all(case, result):
        return trials < design.first_look  # In case the crowd leaves.
    least = intervals.FEWEST_TRIALS if case.baseline else design.first_look
    is_open = is_unsure(case) or long_trials_owed(case, result) > 0
    return trials < least or (is_open and trials < intervals.MOST_TRIALS)


def long_trials_owed(case: Case, result: Result) -> int:
    """Before it may stop, unless it fails or the user has fixed the steps.

    A failure that rests on stalls owes them too: short trials overweigh one that comes early.
    """
    case = crowding.without_passing_crowds(case, result)
    is_failing = any(gate.marker == "fail" for gate in timed_gates(case))
    if result.settings.steps or (is_failing and not stalling_side(case)):
        return 0
    return max(LONG_TRIALS - sum(trial.is_long for trial in case.candidate.trials), 0)


def _bounded(found: Interval | None, design: Design) -> Interval | None:
    """A single trial has no interval. Where no more were wanted, it can still show a gulf."""
    if found and design.fixed_trials == 1:
        return intervals.rough_interval(found.estimate, design)
    return found


def _can_go_on(case: Case) -> bool:
    if case.verdict == "mismatch" or case.candidate.fault:
        return False
    if case.baseline and case.baseline.fault:
        # A limit on the candidate's own time holds for a case that the baseline cannot do.
        return case.baseline.status in ("missing", "unsupported") and bool(timed_gates(case))
    return True


def timed_gates(case: Case) -> list[Gate]:
    """Those that more trials can settle."""
    if case.baseline and case.baseline.fault:
        return [gate for gate in case.gates if gate.kind == "max_time"]
    return [gate for gate in case.gates if gate.kind != "max_memory"]


def sampled_s(case: Case) -> list[float]:
    """The seconds that each trial's samples took."""
    trials = zip(*(side.trials for side in sides(case).values() if side.trials), strict=False)
    return [sum(sum(t.samples) * t.steps_per_sample for t in both) / 1000 for both in trials]


def log_times(case: Case) -> dict[str, list[float]]:
    """For each side that has a value, the logarithm of each trial's mean."""
    found = _trial_means(case)
    return dict(zip(found, means.log_times([*found.values()]), strict=True))


def log_speeds(case: Case) -> list[float]:
    """The logarithm of each trial's relative speed."""
    return _differences(log_times(case))


def stalling_side(case: Case) -> str | None:
    found = _trial_means(case)
    position = means.stalling_side([*found.values()])
    return None if position is None else [*found][position]


def has_stalls_beyond_short_trials(case: Case) -> bool:
    role = stalling_side(case)
    return bool(role and not min(_trial_means(case)[role], key=lambda m: m.steps).regular_share)


def second_opinions(case: Case) -> list[tuple[float | None, float]]:
    """The relative speed and the candidate's time by all steps, and by those of long trials.

    Trials count alike in an estimate, and stalls are capped. Its interval must hold these too.
    """
    return [
        (
            means.pooled_ratio(*pool.values()) if len(pool) == 2 else None,
            means.pooled_time(pool["candidate"]),
        )
        for pool in _pools(case, _trial_means(case))
        if "candidate" in pool
    ]


def _pools(case: Case, found: _MeansByRole) -> list[_MeansByRole]:
    long = {
        role: [m for m, trial in zip(own, sides(case)[role].trials, strict=True) if trial.is_long]
        for role, own in found.items()
    }
    return [found, long] if all(long.values()) else [found]


def _trial_means(case: Case) -> _MeansByRole:
    return {
        role: means.means(side.trials)
        for role, side in sides(case).items()
        if side.status == "ok" and side.trials
    }


def _differences(logs: dict[str, list[float]]) -> list[float]:
    return [a - b for a, b in zip(*logs.values(), strict=True)] if len(logs) == 2 else []


def time_of(side: Measurement) -> Interval | None:
    if side.value is None:
        return None
    return Interval(estimate=side.value, low=side.low, high=side.high)
