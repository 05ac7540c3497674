"""What speedstats can see on this machine, for one case of one workload.

A false-alarm rate of 1% cannot be shown by a few real runs. So real runs of identical code supply
trials, replays of the stopping rule on those give the rates, and real injected slowdowns test them.
"""

import random
import statistics
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from speedstats.errors import InputError
from speedstats.judge import cases, reach
from speedstats.judge.replay import Draw, replay
from speedstats.plan.axes import Matrix
from speedstats.plan.options import DEFAULT_BUDGET_S, Options
from speedstats.plan.workloads import DEFAULT
from speedstats.reports import sides
from speedstats.results.calibration import Calibration, RealRun, Replays
from speedstats.results.records import Result, Trial
from speedstats.stats import intervals
from speedstats.units import duration_text
from speedstats.workflows.compare import compare
from speedstats.workflows.progress import Progress

FEWEST_TRIALS = 10
CAUGHT_SHARE = 0.95
_IDENTICAL_SHARE = 0.6
_MOST_RUNS = 10
_MOST_INJECTED_RUNS = 3
_SLOWDOWNS_IN_TOLERANCES = (4 / 3, 5 / 3, 7 / 3, 10 / 3, 5, 25 / 3, 50 / 3, 100 / 3)
_IDENTICAL_REPLAYS, _SLOWED_REPLAYS = 1000, 200
_MOST_REPLAYED_TRIALS = 100


def calibrate(options: Options, progress: Progress | None = None) -> Calibration:
    """`options.candidate` is the target. Raises InputError for bad input."""
    progress = progress or Progress()
    options = _one_case(options)
    budget_s = options.budget_s or DEFAULT_BUDGET_S
    identical = list(_runs(options, 0, budget_s * _IDENTICAL_SHARE, _MOST_RUNS, progress))
    pairs = [pair for result in identical for pair in _pairs(result)]
    spent_s = sum(result.duration_s or 0 for result in identical)
    trial_s = spent_s / max(len(pairs), 1)
    if len(pairs) < FEWEST_TRIALS:
        needed_s = max(1.5 * FEWEST_TRIALS * trial_s / _IDENTICAL_SHARE, 2 * budget_s)
        raise InputError(
            f"The budget gave {len(pairs)} trials, and a calibration needs {FEWEST_TRIALS}. "
            f"Use --budget {duration_text(needed_s)} or more."
        )
    started = time.monotonic()
    sampled_s = sum(sum(cases.sampled_s(result.cases[0])) for result in identical)
    replays = _replay_all(pairs, identical[0], (spent_s - sampled_s) / len(pairs), trial_s)
    smallest = next((each.slowdown for each in replays[1:] if _is_caught(each)), None)
    left_s = budget_s - spent_s - (time.monotonic() - started)
    injected = (
        [*_runs(options, smallest, left_s, _MOST_INJECTED_RUNS, progress)] if smallest else []
    )
    first = identical[0]
    logs = [log for result in identical for log in cases.log_speeds(result.cases[0])]
    warnings = {w.code: w for r in identical for w in (*r.warnings, *r.cases[0].warnings)}
    return Calibration(
        case=first.cases[0].id,
        target=sides.build_text(first.candidate) if first.candidate else "",
        machine=sides.device_name(first, first.cases[0]),
        allocator=str(first.settings.allocator),
        tolerance=first.settings.tolerance,
        run_budget_s=min(DEFAULT_BUDGET_S, _MOST_REPLAYED_TRIALS * trial_s),
        trials=len(pairs),
        noise=intervals.mean_and_sd(logs)[1],
        real_runs=(*(_real(r, 0) for r in identical), *(_real(r, smallest or 0) for r in injected)),
        replays=replays,
        false_alarm_rate=replays[0].verdicts.get("slower", 0) / replays[0].count,
        smallest_slowdown=smallest,
        warnings=tuple(
            w for code, w in warnings.items() if code not in ("own_inputs", "few_trials")
        ),
    )


def _one_case(options: Options) -> Options:
    if any(len(values) > 1 for values in options.axes.values()):
        raise InputError("A calibration is for one case. Give one batch size and one world size.")
    target = replace(
        options.candidate, target=options.candidate.target or options.candidate.framework or "torch"
    )
    usual: Matrix = {} if "input_shape" in options.axes else {"batch_size": (1,)}
    if options.workloads == ("image_loader",):
        usual = {**usual, "workers": (1,)}
    return replace(
        options,
        workloads=options.workloads or (DEFAULT,),
        baseline=target,
        candidate=target,
        axes={**usual, **options.axes},
        same_work="off",
    )


def _runs(
    options: Options, slowdown: float, budget_s: float, most: int, progress: Progress
) -> Iterator[Result]:
    """Real runs, for as long as another of the shortest kind would fit."""
    least_s = 0.0
    for number in range(1, most + 1):
        if budget_s <= least_s:
            return
        progress.say(
            f"Run {number} of {f'{slowdown:.1%} slower' if slowdown else 'identical'} code"
        )
        candidate = replace(options.candidate, injected_slowdown=slowdown)
        result = compare(replace(options, candidate=candidate, budget_s=budget_s), progress)
        case = result.cases[0]
        if fault := next((side.fault for side in cases.sides(case).values() if side.fault), None):
            raise InputError(
                f"{case.workload} does not run: {fault.message}\n"
                "Mend that first; `speedstats run` shows its log."
            )
        budget_s -= result.duration_s or 0
        least_s = cases.design_of(result).first_look * (case.trial_s or budget_s)
        yield result


def _pairs(result: Result) -> list[tuple[Trial, Trial]]:
    case = result.cases[0]
    return (
        list(zip(case.baseline.trials, case.candidate.trials, strict=True)) if case.baseline else []
    )


def _replay_all(
    pairs: list[tuple[Trial, Trial]], head: Result, overhead_s: float, trial_s: float
) -> tuple[Replays, ...]:
    most_trials = max(min(int(DEFAULT_BUDGET_S / trial_s), _MOST_REPLAYED_TRIALS), 1)

    def replays(slowdown: float, count: int) -> Replays:
        draw = _drawer(pairs, slowdown, head)
        ended = [replay(draw, head, most_trials) for _ in range(count)]
        times_s = [sum(each + overhead_s for each in cases.sampled_s(case)) for case in ended]
        return Replays(
            slowdown=slowdown,
            count=count,
            verdicts=dict(Counter(case.verdict or "unsure" for case in ended).most_common()),
            median_s=statistics.median(times_s),
        )

    found = [replays(0, _IDENTICAL_REPLAYS)]
    for multiple in _SLOWDOWNS_IN_TOLERANCES:
        found.append(replays(round(multiple * head.settings.tolerance, 6), _SLOWED_REPLAYS))
        if sum(map(_is_caught, found[1:])) == 3:
            break
    return tuple(found)


def _drawer(pairs: list[tuple[Trial, Trial]], slowdown: float, head: Result) -> Draw:
    rng = random.Random(0)
    # On identical code either side could have been the candidate.
    pool = [(a, _slowed(b, slowdown)) for pair in pairs for a, b in (pair, pair[::-1])]
    short = [pair for pair in pool if not pair[0].is_long] or pool
    long = [pair for pair in pool if pair[0].is_long] or [
        (replace(a, is_long=True), replace(b, is_long=True)) for a, b in pool
    ]
    return lambda case: rng.choice(
        long if reach.next_s(case, head) == reach.long_s(head) else short
    )


def _slowed(trial: Trial, slowdown: float) -> Trial:
    return replace(trial, samples=tuple(sample * (1 + slowdown) for sample in trial.samples))


def _is_caught(replays: Replays) -> bool:
    return replays.verdicts.get("slower", 0) >= CAUGHT_SHARE * replays.count


def _real(result: Result, slowdown: float) -> RealRun:
    verdict = result.cases[0].verdict or "unsure"
    return RealRun(slowdown=slowdown, verdict=verdict, seconds=result.duration_s or 0)
