"""Warnings about a case's trials: what was seen, the likely cause, and what to try."""

import math
import statistics
from collections.abc import Callable, Iterator

from speedstats.judge import cases, crowding
from speedstats.results.records import Case, Measurement, Notice, Result
from speedstats.stats import effort, intervals

_CAPPED = 1.1
_DRIFT = 1.3
_LOTTERY_SD = 0.08
_BUSY_SHARE = 0.2
_CORES_RATIO = 1.4


def warnings_for(case: Case, result: Result) -> tuple[Notice, ...]:
    case = crowding.without_passing_crowds(case, result)
    timed = {role: side for role, side in cases.sides(case).items() if side.value is not None}
    if not any(side.trials for side in timed.values()):
        return ()
    return tuple(notice for check in _CHECKS for notice in check(case, timed, result))


Sides = dict[str, Measurement]


def _stalls(case: Case, sides: Sides, result: Result) -> Iterator[Notice]:
    if role := cases.stalling_side(case):
        yield Notice(
            code="stalls",
            message=f"The {role} stalls{' more than the other side' if len(sides) > 1 else ''}: "
            "a few of its steps take far longer than the rest, and are counted in full.",
            remedy="Look for periodic work, such as logging or garbage collection.",
        )
    elif any((side.plain_mean or 0) > _CAPPED * (side.value or 0) for side in sides.values()):
        yield Notice(
            code="uneven",
            message="The plain mean of all steps is over 10% above the time shown, in which "
            "occasional stalls are capped and every trial counts alike.",
            remedy="If the stalls are the workload's own, go by plain_mean in the result.",
        )


def _unsettled(case: Case, sides: Sides, result: Result) -> Iterator[Notice]:
    for role, side in sides.items():
        unsettled = [trial for trial in side.trials if not trial.warmup_settled]
        if len(unsettled) * 3 > len(side.trials):
            steps = 4 * max(trial.warmup_steps for trial in unsettled)
            yield Notice(
                code="warmup",
                message=f"The {role}'s times were still falling when its warm-up had to end, "
                "so they may be too high.",
                remedy=f"Try --warmup {steps}.",
            )


def _drift(case: Case, sides: Sides, result: Result) -> Iterator[Notice]:
    # By medians, which a workload's own stalls do not move.
    logs = [
        [math.log(max(statistics.median(trial.samples), 1e-12)) for trial in side.trials]
        for side in sides.values()
    ]
    if len(logs[0]) < 4:
        return
    # What the sides have in common is the machine's. One odd trial at either end is left out.
    shared = sorted(statistics.fmean(each) for each in zip(*logs, strict=True))
    moved = math.exp(shared[-2] - shared[1])
    if moved > _DRIFT:
        yield Notice(
            code="drift",
            message="The machine's speed moved by more than 30% between trials. Alternation "
            "keeps that out of a ratio, but not out of the times.",
            remedy="For steadier times, fix the clock speed or use a machine of your own.",
        )


def _lottery(case: Case, sides: Sides, result: Result) -> Iterator[Notice]:
    speeds = cases.log_speeds(case)
    is_wide = len(speeds) >= 4 and intervals.mean_and_sd(speeds)[1] > _LOTTERY_SD
    if is_wide and _is_open(case, result) and result.settings.allocator == "system":
        yield Notice(
            code="allocator",
            message="The ratio moved by more than 8% between trials, as it does when the system "
            "allocator gives each process a speed of its own.",
            remedy="Try --allocator steady.",
        )


def _busy(case: Case, sides: Sides, result: Result) -> Iterator[Notice]:
    machine = result.machines.get(case.machine or "")
    loads = [t.other_load for s in sides.values() for t in s.trials if t.other_load is not None]
    least = max(_BUSY_SHARE * (machine.cores or 1), 0.4) if machine else math.inf
    if crowding.spoils_any(case, result):
        yield crowding.NOTICE
    elif loads and statistics.median(loads) >= least:
        yield Notice(
            code="busy",
            message="Other programs kept the machine busy, which widens intervals.",
            remedy="Stop them, or measure on another machine.",
        )


def _cores_used(case: Case, sides: Sides, result: Result) -> Iterator[Notice]:
    used = [cores_used(side) for side in sides.values()]
    if len(used) < 2 or case.params.get("device", "cpu") != "cpu":
        return
    if max(used) > 1.2 and max(used) > _CORES_RATIO * min(used):
        yield Notice(
            code="cores",
            message=f"The sides used different numbers of cores: {used[0]:.1f} for the baseline "
            f"and {used[1]:.1f} for the candidate. The ratio may differ on another machine.",
            remedy="To compare core for core, set OMP_NUM_THREADS=1.",
        )


def _short_trials(case: Case, sides: Sides, result: Result) -> Iterator[Notice]:
    trials = next(iter(sides.values())).trials
    steps = max(len(trial.samples) * trial.steps_per_sample for trial in trials)
    is_owed = not any(
        gate.marker == "unsure" for gate in cases.timed_gates(case)
    ) and cases.long_trials_owed(case, result)
    if is_owed or (steps < effort.PERIOD and result.settings.steps is None):
        yield Notice(
            code="short_trials",
            message="Its trials were short, so an occasional slow step could have been missed.",
            remedy=f"To look for one, use --steps {100 if is_owed else effort.PERIOD} or more.",
        )


def _few_trials(case: Case, sides: Sides, result: Result) -> Iterator[Notice]:
    is_timed = any(gate.kind == "max_time" and gate.marker == "unsure" for gate in case.gates)
    least = cases.design_of(result, is_ratio=not is_timed).first_look
    if _is_open(case, result) and 1 < len(case.candidate.trials) < least:
        yield Notice(
            code="few_trials",
            message=f"With fewer than {least} trials an interval is kept wide, since a few "
            "processes can agree by chance.",
        )


def _is_open(case: Case, result: Result) -> bool:
    return cases.is_unsure(case) and not crowding.spoils_all(case, result)


def cores_used(side: Measurement) -> float:
    trials = [trial for trial in side.trials if trial.cpu_s is not None]
    wall_s = sum(sum(trial.samples) * trial.steps_per_sample for trial in trials) / 1000
    return sum(trial.cpu_s or 0 for trial in trials) / wall_s if wall_s else 0


_CHECKS: tuple[Callable[[Case, Sides, Result], Iterator[Notice]], ...] = (
    _stalls,
    _unsettled,
    _drift,
    _lottery,
    _busy,
    _cores_used,
    _short_trials,
    _few_trials,
)
