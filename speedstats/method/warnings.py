"""Warnings about a case's trials: what was seen, the likely cause, and what to try."""

import math
import statistics
from collections.abc import Callable, Iterator

from speedstats.frameworks import find_framework
from speedstats.method import (
    crowding,
    estimators,
    failures,
    intervals,
    pilot,
    statuses,
    stopping,
    warmup,
)
from speedstats.method.conditions import Conditions
from speedstats.method.constants import METHOD
from speedstats.method.metrics import as_times
from speedstats.results.records import Case, Measurement, Notice

Sides = dict[str, Measurement]
_PLAIN_MEAN_RATIO = 1.1
_DRIFT_RATIO = 1.3
_ALLOCATOR_SD = 0.08
_BUSY_SHARE = 0.2
_THROTTLED_SHARE = 0.1
_CORES_RATIO = 1.4
_EMPTY_CALLS = 3
_WORKING_STEP_MS = 1.0
_IDLE_SHARE = 1e-3


def warnings_for(case: Case, conditions: Conditions) -> tuple[Notice, ...]:
    # What a command says of its own work need not follow the time of its whole process.
    is_reported = any(t.is_single_shot and t.step_ms for t in case.candidate.trials)
    checks = (_busy, _few_trials) if is_reported else _CHECKS
    case = as_times(pilot.counted(case, conditions))
    timed = {role: side for role, side in statuses.sides(case).items() if side.value is not None}
    warnings = list(_flaky(case))
    if any(side.trials for side in timed.values()):
        warnings += [warning for check in checks for warning in check(case, timed, conditions)]
    return tuple(warnings)


def _flaky(case: Case) -> Iterator[Notice]:
    both = statuses.sides(case)
    if flaky := [side for side in both.values() if failures.is_flaky(side)]:
        (role, first), *others = both.items()
        counts = f"the {role} failed in {first.failures}"
        counts += "".join(f" and the {role} in {side.failures}" for role, side in others)
        last = flaky[-1].last_failure or flaky[-1].fault
        cause = f" The last failure: {last.message.splitlines()[0]}" if last else ""
        yield Notice(
            code="flaky",
            message=f"It is flaky: of {flaky[0].attempts} attempts, {counts}.{cause}",
            remedy="The result file holds that failure's log.",
        )


def _no_work(case: Case, sides: Sides, conditions: Conditions) -> Iterator[Notice]:
    for role, side in sides.items():
        if not (empty_ms := side.trials[-1].empty_step_ms):
            continue
        step_ms = statistics.median(side.trials[-1].samples)
        first_ms = 0 if _compiles(side, role, conditions) else 1000 * (side.first_step_s or 0)
        if first_ms > _WORKING_STEP_MS and step_ms < _IDLE_SHARE * first_ms:
            yield Notice(
                code="no_work",
                message=f"The {role}'s later steps do almost none of the first one's work, so "
                "its time may be meaningless.",
                remedy="Unless that step only compiles, look for a cached result or an iterator "
                "that has run out.",
            )
        elif step_ms < _EMPTY_CALLS * empty_ms:
            yield Notice(
                code="no_work",
                message=f"The {role}'s step takes no longer than an empty call, so nothing is "
                "being timed.",
                remedy="Do the work in the function that the workload returns.",
            )


def _compiles(side: Measurement, role: str, conditions: Conditions) -> bool:
    """Tell whether the first step compiles, and so may take any number of steps' time."""
    build = conditions.baseline if role == "baseline" else conditions.candidate
    framework = build and find_framework(build.framework)
    return side.compile_s is not None or bool(framework and framework.is_compiler)


def _stalls(case: Case, sides: Sides, conditions: Conditions) -> Iterator[Notice]:
    times = {role: estimators.time_of(side, conditions) for role, side in sides.items()}
    stalling = [role for role, found in times.items() if found.is_plain]
    if len(stalling) == 1:
        comparison = " more than the other side" if len(sides) > 1 else ""
        yield Notice(
            code="stalls",
            message=f"The {stalling[0]} stalls{comparison}: "
            "a few of its steps take far longer than the rest, and are counted in full.",
            remedy="Look for periodic work, such as logging or garbage collection.",
        )
    elif any(
        found.reference > _PLAIN_MEAN_RATIO * math.exp(statistics.fmean(found.logs))
        for found in times.values()
    ):
        yield Notice(
            code="uneven",
            message="The plain mean of all steps is over 10% above the time shown, in which "
            "occasional stalls are capped.",
            remedy="If the workload itself causes the stalls, use plain_mean in the result.",
        )


def _timing(case: Case, sides: Sides, conditions: Conditions) -> Iterator[Notice]:
    if conditions.settings.timing == "shared" and case.why_turns:
        yield Notice(
            code="timing",
            message=f"A shared core was asked for, but turns decide, since {case.why_turns}.",
        )
    elif _is_open(case, conditions) and would_gain_from_one_thread(case, conditions):
        yield Notice(
            code="threads",
            message="With one thread the sides could share a core, which cancels most noise.",
            remedy="Unless you want to measure how the work uses threads, use --threads 1.",
        )


def would_gain_from_one_thread(case: Case, conditions: Conditions) -> bool:
    is_threaded = any(
        side and side.threads != 1 for side in (conditions.baseline, conditions.candidate)
    )
    both = filter(None, (conditions.baseline, conditions.candidate))
    frameworks = filter(None, (find_framework(side.framework) for side in both))
    can_share = all(each.can_share_core for each in frameworks)
    is_free = is_threaded and can_share and not _has_own_threads(conditions)
    return is_free and estimators.THREADS in (case.why_turns or "")


def _has_own_threads(conditions: Conditions) -> bool:
    return bool(conditions.candidate and "threads" in conditions.candidate.settings)


def _unfinished_warmup(case: Case, sides: Sides, conditions: Conditions) -> Iterator[Notice]:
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


def _drift(case: Case, sides: Sides, conditions: Conditions) -> Iterator[Notice]:
    # Medians are used because a workload's own stalls do not move them.
    logs = [
        [math.log(max(statistics.median(trial.samples), 1e-12)) for trial in side.trials]
        for side in sides.values()
    ]
    if len(logs[0]) < 4:
        return
    # A change on both sides comes from the machine. The two most extreme trials are left out.
    shared = sorted(statistics.fmean(each) for each in zip(*logs, strict=True))
    if math.exp(shared[-2] - shared[1]) > _DRIFT_RATIO:
        yield Notice(
            code="drift",
            message="The machine's speed moved by more than 30% between trials. Alternation "
            "keeps that out of a ratio, but not out of the times.",
            remedy="For steadier times, lock the clock speed or use a machine of your own.",
        )


def _allocator(case: Case, sides: Sides, conditions: Conditions) -> Iterator[Notice]:
    found = estimators.speed_of(case, conditions)
    speeds = found.logs if found else ()
    is_wide = len(speeds) >= 4 and intervals.mean_and_sd(speeds)[1] > _ALLOCATOR_SD
    if is_wide and _is_open(case, conditions) and conditions.settings.allocator == "system":
        yield Notice(
            code="allocator",
            message="The ratio moved by more than 8% between trials, as it does when the system "
            "allocator gives each process a speed of its own.",
            remedy="Try --allocator steady.",
        )


def _busy(case: Case, sides: Sides, conditions: Conditions) -> Iterator[Notice]:
    machine = conditions.machines.get(case.machine or "")
    loads = [t.other_load for s in sides.values() for t in s.trials if t.other_load is not None]
    # The load covers every visible core. Under a container's quota, that is more than we may use.
    spare = max(side.trials[-1].spare_cores or 0 for side in sides.values())
    visible_cores = max((machine and machine.cores) or 1, spare + 1)
    least = max(_BUSY_SHARE * visible_cores, METHOD.cores_taken) if machine else math.inf
    if crowding.invalidates_any(case, conditions):
        yield crowding.notice_for(case)
    elif loads and statistics.median(loads) >= least:
        yield Notice(
            code="busy",
            message="Other programs kept the machine busy, which widens intervals.",
            remedy="Stop them, or measure on another machine.",
        )


def _throttled(case: Case, sides: Sides, conditions: Conditions) -> Iterator[Notice]:
    trials = [t for side in sides.values() for t in side.trials if t.throttled_share is not None]
    if trials and statistics.fmean(t.throttled_share or 0 for t in trials) > _THROTTLED_SHARE:
        clock_mhz = min(trial.clock_mhz or 0 for trial in trials)
        yield Notice(
            code="throttled",
            message=f"The GPU slowed itself down for heat or power, to as little as {clock_mhz} "
            "MHz. Alternation keeps most of that out of a ratio, but not out of the times.",
            remedy="Lock a lower clock with nvidia-smi --lock-gpu-clocks, or cool it better.",
        )


def _unequal_cores(case: Case, sides: Sides, conditions: Conditions) -> Iterator[Notice]:
    used = [_cores_used(side) for side in sides.values()]
    if len(used) < 2 or statuses.is_on_accelerator(case) or _has_own_threads(conditions):
        return
    if max(used) > 1.2 and max(used) > _CORES_RATIO * min(used):
        yield Notice(
            code="cores",
            message=f"The sides used different numbers of cores: {used[0]:.1f} for the baseline "
            f"and {used[1]:.1f} for the candidate. The ratio may differ on another machine.",
            remedy="To compare them on one core each, use --threads 1.",
        )


def _short_trials(case: Case, sides: Sides, conditions: Conditions) -> Iterator[Notice]:
    trials = next(iter(sides.values())).trials
    steps = max(len(warmup.deciding_samples(t)) * t.steps_per_sample for t in trials)
    # Only a pass needs this warning: a missed slow step is unlikely to reverse a failure.
    has_passed = case.marker == "pass" or (case.marker is None and case.verdict != "failed")
    is_short = steps < METHOD.period or not pilot.has_full_length(case)
    if is_short and has_passed and not conditions.settings.steps and trials[-1].warmup_blocks:
        yield Notice(
            code="short_trials",
            message="Its trials were short, so an occasional slow step could have been missed.",
            remedy="To look for one, raise --budget or use --steps 100.",
        )


def _few_trials(case: Case, sides: Sides, conditions: Conditions) -> Iterator[Notice]:
    is_limit_open = any(gate.kind == "max_time" and gate.marker == "unsure" for gate in case.gates)
    design, speed = intervals.design_of(conditions, is_ratio=not is_limit_open), case.relative_speed
    leans_to_pass = speed and speed.estimate * (1 + conditions.settings.tolerance) >= 1
    least = (design.uncorrected if leans_to_pass else design).first_look
    if _is_open(case, conditions) and 1 < len(case.candidate.trials) < least:
        yield Notice(
            code="few_trials",
            message=f"With fewer than {least} trials an interval is kept wide, since a few "
            "processes can agree by chance.",
        )


def _is_open(case: Case, conditions: Conditions) -> bool:
    return stopping.is_unsure(case) and not crowding.invalidates_all(case, conditions)


def _cores_used(side: Measurement) -> float:
    trials = [trial for trial in side.trials if trial.cpu_s is not None]
    wall_s = sum(sum(trial.samples) * trial.steps_per_sample for trial in trials) / 1000
    return sum(trial.cpu_s or 0 for trial in trials) / wall_s if wall_s else 0


_CHECKS: tuple[Callable[[Case, Sides, Conditions], Iterator[Notice]], ...] = (
    _no_work,
    _stalls,
    _timing,
    _unfinished_warmup,
    _drift,
    _allocator,
    _busy,
    _throttled,
    _unequal_cores,
    _short_trials,
    _few_trials,
)
