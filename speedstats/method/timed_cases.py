"""Judging a timed case from its samples and statuses, which a result file holds in full."""

from dataclasses import replace

from speedstats.method import crowding, estimators, intervals, memory, metrics, pilot, statuses
from speedstats.method import verdict as rules
from speedstats.method.conditions import Conditions
from speedstats.method.intervals import Design, design_of
from speedstats.results.records import Case, Interval, Measurement


def judge(case: Case, conditions: Conditions) -> Case:
    """Return the case with its values, verdict and markers."""
    counted = metrics.as_costs(pilot.counted(case, conditions))

    def valued(role: str, side: Measurement) -> Measurement:
        if side.status != "ok" or not side.trials:
            return replace(side, value=None, low=None, high=None, plain_mean=None)
        own = statuses.sides(counted)[role]
        found = estimators.time_of(own, conditions)
        time = time_interval(*intervals.mean_and_sd(found.logs), len(found.logs), case, conditions)
        value, low, high = metrics.interval_from_cost(holding(time, found.reference), case)
        steps = [len(trial.samples) * trial.steps_per_sample for trial in own.trials]
        total = sum(sum(trial.samples) * trial.steps_per_sample for trial in own.trials)
        mean = metrics.from_cost(total / sum(steps), case)
        return replace(side, value=value, low=low, high=high, plain_mean=mean)

    speed = None
    found = (
        None if statuses.verdict(case, conditions)[0] else estimators.speed_of(counted, conditions)
    )
    if found:
        speed = speed_interval(
            *intervals.mean_and_sd(found.logs), len(found.logs), case, conditions
        )
        speed = holding(speed, found.reference)
    case = replace(
        statuses.map_sides(case, valued),
        relative_speed=speed,
        timing=("shared" if found.is_shared else "turns") if found else None,
        why_turns=found.why_turns if found else None,
    )
    return mark(case, conditions)


def mark(case: Case, conditions: Conditions) -> Case:
    """Return the case with the verdict and markers that its intervals give."""
    verdict, failure = statuses.verdict(case, conditions)
    settings, side = conditions.settings, case.candidate
    speed, time_ms = None if verdict else case.relative_speed, None
    if side.value is not None and verdict != "mismatch":
        time_ms = Interval(estimate=side.value, low=side.low, high=side.high)
    speed_bounds = _bounded(speed, design_of(conditions))
    time_bounds = _bounded(time_ms, design_of(conditions, is_ratio=False))
    if speed and crowding.invalidates_ratio(case, conditions):
        speed = speed_bounds = Interval(estimate=speed.estimate)
    if time_bounds and crowding.invalidates_limit(case, conditions):
        time_bounds = replace(time_bounds, low=0)
    if speed_bounds:
        verdict = rules.verdict(speed_bounds, settings.tolerance, settings.indifference)
    bounds = speed_bounds, time_bounds, memory.candidate_bytes(case)
    gates = tuple(
        replace(gate, marker=rules.marker(gate, *bounds, settings.indifference))
        for gate in case.gates
        if not statuses.is_skipped_on_purpose(case)
    )
    measured = speed or (time_ms if verdict is None else None)
    markers = [gate.marker for gate in gates]
    if markers and case.same_work == "differs":
        # A case whose outputs differ never shows a pass. Its gates still set the exit status.
        markers.append("unsure")
    return replace(
        case,
        verdict=verdict,
        failure=failure,
        relative_speed=speed,
        confirmed=measured is not None and measured.low is not None,
        gates=gates,
        marker=rules.worst(markers),
    )


def speed_interval(
    mean: float, sd: float, trials: int, case: Case, conditions: Conditions
) -> Interval:
    """Return the interval of a relative speed, with the Bonferroni correction where it is due.

    Any one case can raise an alarm or claim a gain, so the bound that does so is corrected for
    their number. A report passes only if every case does, so a pass needs no correction: that
    is an intersection-union test (Berger, 1982).
    """
    design, settings = design_of(conditions), conditions.settings
    found = intervals.interval(mean, sd, trials, design.uncorrected)
    corrected = intervals.interval(mean, sd, trials, design)
    verdict = rules.verdict(found, settings.tolerance, settings.indifference)
    markers = [rules.marker(gate, found, None, None, settings.indifference) for gate in case.gates]
    if verdict == "slower" or "fail" in markers:
        found = replace(found, high=corrected.high)
    if verdict == "faster" != rules.verdict(corrected, settings.tolerance, settings.indifference):
        found = replace(found, low=1 + settings.indifference * settings.tolerance)
    return found


def time_interval(
    mean: float, sd: float, trials: int, case: Case, conditions: Conditions
) -> Interval:
    """Return the interval of one side's time, corrected as that of a speed is."""
    design = design_of(conditions, is_ratio=False)
    found = intervals.interval(mean, sd, trials, design.uncorrected)
    if any(rules.marker(gate, None, found) == "fail" for gate in case.gates):
        return replace(found, low=intervals.interval(mean, sd, trials, design).low)
    return found


def holding(found: Interval, reference: float) -> Interval:
    """Widen an interval to hold the plain value in turns, which no verdict may contradict."""
    if found.low is None or found.high is None:
        return found
    return replace(found, low=min(found.low, reference), high=max(found.high, reference))


def _bounded(found: Interval | None, design: Design) -> Interval | None:
    """A run that was asked for one trial has no interval, but can show a very large difference."""
    if found and design.fixed_trials == 1:
        return intervals.rough_interval(found.estimate, design)
    return found
