"""Measuring which slowdowns speedstats can detect on this machine, for one case.

A few real runs cannot show a false-alarm rate of 1%. So real runs of identical code supply trials,
and replays of the stopping rule on those trials give the rates. Real runs with an injected slowdown
then check the replays.
"""

import random
import statistics
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from speedstats.calibrate.records import Calibration, RealRun, Replays, is_biased
from speedstats.core.errors import InputError
from speedstats.core.units import duration_text
from speedstats.frameworks import DEFAULT_FRAMEWORK
from speedstats.method import estimators, intervals, statuses
from speedstats.method.conditions import Conditions
from speedstats.method.replay import Draw, recorded_draw, replay
from speedstats.method.trial import sampled_seconds
from speedstats.plan.axes import Matrix
from speedstats.plan.options import DEFAULT_BUDGET_S, Options
from speedstats.plan.workloads import DEFAULT
from speedstats.reports import sides
from speedstats.results.records import Case, Result, Trial
from speedstats.run.comparison import compare
from speedstats.run.progress import Progress

_MIN_TRIALS = 10
_CAUGHT_SHARE = 0.95
_IDENTICAL_SHARE = 0.6
_MAX_RUNS = 10
_MAX_INJECTED_RUNS = 3
_SLOWDOWNS_IN_TOLERANCES = (4 / 3, 5 / 3, 7 / 3, 10 / 3, 5, 25 / 3, 50 / 3, 100 / 3)
_IDENTICAL_REPLAYS, _SLOWED_REPLAYS = 1000, 200
_MIN_REPLAYS = 20
_REPLAYING_SHARE = 0.05
"""The replays of one slowdown stop early once they have taken this share of the budget."""
_MAX_REPLAYED_TRIALS = 100
_IRRELEVANT_WARNINGS = ("own_inputs", "few_trials")


def calibrate(options: Options, progress: Progress | None = None) -> Calibration:
    """Calibrate on the target in `options.candidate`. Raise InputError for bad input."""
    progress = progress or Progress()
    options = _one_case(options)
    budget_s = options.budget_s or DEFAULT_BUDGET_S
    identical = list(_runs(options, 0, budget_s * _IDENTICAL_SHARE, _MAX_RUNS, progress))
    pairs = [pair for result in identical for pair in _pairs(result)]
    spent_s = sum(result.duration_s or 0 for result in identical)
    trial_s = spent_s / max(len(pairs), 1)
    if len(pairs) < _MIN_TRIALS:
        needed_s = max(1.5 * _MIN_TRIALS * trial_s / _IDENTICAL_SHARE, 2 * budget_s)
        raise InputError(
            f"The budget gave {len(pairs)} trials, and a calibration needs {_MIN_TRIALS}. "
            f"Use --budget {duration_text(needed_s)} or more."
        )
    started = time.monotonic()
    estimates = filter(None, (estimators.speed_of(r.cases[0], Conditions.of(r)) for r in identical))
    logs = [log for found in estimates for log in found.logs]
    mean, noise = intervals.mean_and_sd(logs)
    bias = intervals.interval(mean, noise, len(logs), intervals.Design(fixed_trials=len(logs)))
    # On identical code either side could have been the candidate, unless the machine favours one.
    pool = pairs if is_biased(bias) else [*pairs, *(pair[::-1] for pair in pairs)]
    stepping_s = sum(_stepping_s(trial) for pair in pairs for trial in pair)
    start_s = max(spent_s - stepping_s, 0) / len(pairs)
    progress.say(f"Replaying those {len(pairs)} trials")
    first, run_budget_s = identical[0], min(DEFAULT_BUDGET_S, _MAX_REPLAYED_TRIALS * trial_s)
    replays = _replay_all(pool, first, start_s, run_budget_s, _REPLAYING_SHARE * budget_s)
    smallest = next((each.slowdown for each in replays[1:] if _is_caught(each)), None)
    left_s = budget_s - spent_s - (time.monotonic() - started)
    real_runs = [_real_run(result, 0) for result in identical]
    if smallest:
        injected = _runs(options, smallest, left_s, _MAX_INJECTED_RUNS, progress)
        real_runs += [_real_run(result, smallest) for result in injected]
    warnings = {w.code: w for r in identical for w in (*r.warnings, *r.cases[0].warnings)}
    return Calibration(
        case=first.cases[0].id,
        target=sides.build_text(first.candidate) if first.candidate else "",
        machine=sides.device_name(first, first.cases[0]),
        allocator=str(first.settings.allocator),
        tolerance=first.settings.tolerance,
        run_budget_s=run_budget_s,
        trials=len(pairs),
        noise=noise,
        bias=bias,
        real_runs=tuple(real_runs),
        replays=replays,
        false_alarm_rate=replays[0].verdicts.get("slower", 0) / replays[0].count,
        smallest_slowdown=smallest,
        warnings=tuple(w for w in warnings.values() if w.code not in _IRRELEVANT_WARNINGS),
    )


def _one_case(options: Options) -> Options:
    if any(len(values) > 1 for values in options.axes.values()):
        raise InputError("A calibration is for one case. Give one batch size and one world size.")
    if any(text.startswith(("cmd:", "pytest:")) for text in options.workloads):
        raise InputError("A calibration needs one step to slow down. Name a model or FILE.py:NAME.")
    side = options.candidate
    target = replace(side, target=side.target or side.framework or DEFAULT_FRAMEWORK)
    defaults: Matrix = {} if "input_shape" in options.axes else {"batch_size": (1,)}
    if options.workloads == ("image_loader",):
        defaults = {**defaults, "workers": (1,)}
    return replace(
        options,
        workloads=options.workloads or (DEFAULT,),
        baseline=target,
        candidate=target,
        metrics=("time",),
        axes={**defaults, **options.axes},
        same_work="off",
    )


def _runs(
    options: Options, slowdown: float, budget_s: float, most: int, progress: Progress
) -> Iterator[Result]:
    """Yield real runs while the budget still allows the shortest possible run."""
    shortest_s, kind = 0.0, f"{slowdown:.1%} slower" if slowdown else "identical"
    for number in range(1, most + 1):
        if budget_s <= shortest_s:
            return
        progress.say(f"Run {number} of {kind} code")
        candidate = replace(options.candidate, injected_slowdown=slowdown)
        result = compare(replace(options, candidate=candidate, budget_s=budget_s), progress)
        case = result.cases[0]
        if faults := [side.fault for side in statuses.sides(case).values() if side.fault]:
            raise InputError(
                f"{case.workload} does not run: {faults[0].message}\n"
                "Fix that first; `speedstats run` shows its log."
            )
        budget_s -= result.duration_s or 0
        shortest_s = intervals.design_of(Conditions.of(result)).first_look * (
            case.trial_s or budget_s
        )
        yield result


def _pairs(result: Result) -> list[tuple[Trial, Trial]]:
    case = result.cases[0]
    return [*zip(case.baseline.trials, case.candidate.trials, strict=True)] if case.baseline else []


def _stepping_s(trial: Trial) -> float:
    warm = zip(trial.warmup_samples, trial.warmup_blocks, strict=True)
    return sum(ms * steps for ms, steps in warm) / 1000 + sampled_seconds(trial)


def _replay_all(
    pool: list[tuple[Trial, Trial]], result: Result, start_s: float, budget_s: float, each_s: float
) -> tuple[Replays, ...]:
    """Replay identical code, then ever larger slowdowns until three of them are caught."""
    # A core is shared in the replays only if it was in the real trials.
    can_share = all(trial.shared_samples for pair in pool for trial in pair)
    conditions = Conditions.of(result).under(timing="auto" if can_share else "turns")

    def replays(slowdown: float, most: int) -> Replays:
        rng, until = random.Random(0), time.monotonic() + each_s

        def new_trial() -> Draw:
            return recorded_draw(rng.choice(pool), slowdown)

        ended: list[tuple[Case, float]] = []
        while len(ended) < (most if time.monotonic() < until else _MIN_REPLAYS):
            ended.append(replay(new_trial, conditions, start_s=start_s, budget_s=budget_s))
        verdicts = Counter(case.verdict or "unsure" for case, _ in ended)
        return Replays(
            slowdown=slowdown,
            count=len(ended),
            verdicts=dict(verdicts.most_common()),
            passed=sum(case.marker == "pass" for case, _ in ended),
            median_s=statistics.median(seconds for _, seconds in ended),
        )

    found = [replays(0, _IDENTICAL_REPLAYS)]
    for multiple in _SLOWDOWNS_IN_TOLERANCES:
        found.append(replays(round(multiple * result.settings.tolerance, 6), _SLOWED_REPLAYS))
        if sum(map(_is_caught, found[1:])) == 3:
            break
    return tuple(found)


def _is_caught(replays: Replays) -> bool:
    return replays.verdicts.get("slower", 0) >= _CAUGHT_SHARE * replays.count


def _real_run(result: Result, slowdown: float) -> RealRun:
    case, seconds = result.cases[0], result.duration_s or 0
    verdict, passed = case.verdict or "unsure", case.marker == "pass"
    return RealRun(slowdown=slowdown, verdict=verdict, seconds=seconds, passed=passed)
