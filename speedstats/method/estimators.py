"""Choosing the mean that decides a case.

A training run pays the plain mean of its steps, timed with the machine to itself. That is the
reference, but it is noisy. Two other estimators are more precise, and can be biased:

- CPU time on a shared core cancels the machine's changes of speed. It misses waiting and other
  threads, and the sides take one another's cache.
- The winsorised mean of the turns caps the machine's spikes, and with them a side's own stalls.

The most precise one decides, unless it disagrees with the reference (a Hausman test, 1978).
"""

import functools
import math
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from speedstats.method.conditions import Conditions
from speedstats.method.constants import METHOD
from speedstats.method.intervals import mean_and_sd, noise_sd, t_quantile
from speedstats.method.statuses import is_on_accelerator, sides
from speedstats.results.records import Case, Measurement, Trial

THREADS = "more than one thread or process"
"""These words are in the reason for turns that fewer threads might remove."""
_SHORTEST_MS = 1e-12


@dataclass(frozen=True)
class Estimate:
    logs: Sequence[float]
    """The logarithm of each trial's value, by the estimator that decides."""
    reference: float
    """The value by plain means in turns. An interval is widened to hold it."""
    is_shared: bool = False
    is_plain: bool = False
    """Whether stalls count in full, since capping them changed the value."""
    why_turns: str | None = None


def least_change(conditions: Conditions) -> float:
    """Return the smallest difference of logarithms that could matter to a verdict."""
    return math.log1p(METHOD.indifference * conditions.settings.tolerance)


def time_of(side: Measurement, conditions: Conditions) -> Estimate:
    """Estimate one side's step time. It always comes from the turns."""
    plain, winsorised = zip(*(_log_means(trial.samples) for trial in side.trials), strict=True)
    return _in_turns(plain, winsorised, side.trials, conditions)


def speed_of(case: Case, conditions: Conditions) -> Estimate | None:
    """Estimate the relative speed. Return None unless both sides have trials."""
    timed = [side.trials for side in sides(case).values() if side.status == "ok" and side.trials]
    if len(timed) < 2:
        return None
    pairs = list(zip(*timed, strict=True))
    plain, winsorised = _log_ratios((a.samples, b.samples) for a, b in pairs)
    why = obstacle(case, conditions, *timed)
    if why is None:
        sharing = [(a, b) for a, b in pairs if a.shared_samples and b.shared_samples]
        shared, _ = _log_ratios((a.shared_samples, b.shared_samples) for a, b in sharing)
        checks, _ = _log_ratios((a.samples, b.samples) for a, b in sharing)
        # A few trials can agree by chance, but never more closely than the turns' noise allows.
        variances = [round_noise(a.samples, b.samples) ** 2 / len(a.samples) for a, b in sharing]
        if not pairs[-1][0].shared_samples:
            why = "the sides could not run at once"
        elif _disagree(shared, checks, conditions, math.sqrt(statistics.fmean(variances))):
            why = "a shared core gave another ratio, as it can when the cache or stalls matter"
        else:
            return Estimate(shared, math.exp(statistics.fmean(plain)), is_shared=True)
    return _in_turns(plain, winsorised, timed[0], conditions, why or None)


def obstacle(
    case: Case, conditions: Conditions, baseline: Sequence[Trial], candidate: Sequence[Trial]
) -> str | None:
    """Say why those sides cannot share a core. The text is empty if they were not asked to."""
    if conditions.settings.timing in (None, "turns", "apart"):
        return ""
    if candidate[-1].is_single_shot:
        return "it runs only once in a process"
    if candidate[-1].shared_step_ms and not candidate[-1].shared_samples:
        return "the workload measures this metric itself"
    if is_on_accelerator(case):
        return "the work is on an accelerator"
    if case.params.get("world_size", 1) != 1:
        return "each side has several ranks"
    both = {"baseline": baseline, "candidate": candidate}
    if any(trials[-1].wait_share is None for trials in both.values()):
        return "this system cannot pin a process to a core and tell when it waits"
    for field, what in (("helper_share", f"uses {THREADS}"), ("wait_share", "waits in its step")):
        found = [
            role
            for role, trials in both.items()
            if statistics.fmean(getattr(trial, field) or 0 for trial in trials)
            > METHOD.single_core_slack
        ]
        if found:
            return f"{'each side' if len(found) > 1 else f'the {found[0]}'} {what}"
    return None


def _in_turns(
    plain: Sequence[float],
    winsorised: Sequence[float],
    trials: Sequence[Trial],
    conditions: Conditions,
    why: str | None = None,
) -> Estimate:
    is_plain = _disagree(winsorised, plain, conditions)
    # A process's luck is the same in any length of trial, but a longer one says more of stalls.
    capped = [a - b for a, b in zip(plain, winsorised, strict=True)]
    weights = [len(trial.samples) for trial in trials]
    stalls = sum(a * b for a, b in zip(capped, weights, strict=True)) / sum(weights)
    reference = math.exp(statistics.fmean(winsorised) + stalls)
    return Estimate(plain if is_plain else winsorised, reference, is_plain=is_plain, why_turns=why)


@functools.lru_cache(maxsize=2**12)
def round_noise(*series: tuple[float, ...]) -> float:
    """Return the noise of one round's log ratio within a trial, or of a lone side's log time."""
    logs = [[math.log(max(each, _SHORTEST_MS)) for each in own] for own in series]
    return noise_sd([a - sum(others) for a, *others in zip(*logs, strict=False)])


def _disagree(
    precise: Sequence[float],
    reference: Sequence[float],
    conditions: Conditions,
    least_sd: float = 0,
) -> bool:
    """Apply a paired t-test, in which each process's luck cancels, to a gap that could matter."""
    gap, sd = mean_and_sd([a - b for a, b in zip(precise, reference, strict=True)])
    if len(precise) < 2 or abs(gap) <= least_change(conditions):
        return False
    quantile = t_quantile(len(precise) - 1, METHOD.disagreement_level)
    return abs(gap) > quantile * max(sd, least_sd) / math.sqrt(len(precise))


def _log_ratios(
    pairs: Iterable[tuple[tuple[float, ...], tuple[float, ...]]],
) -> tuple[list[float], list[float]]:
    """Return each pair's log ratio by plain means, and by winsorised means."""
    means = [(_log_means(baseline), _log_means(candidate)) for baseline, candidate in pairs]
    return [a[0] - b[0] for a, b in means], [a[1] - b[1] for a, b in means]


@functools.lru_cache(maxsize=2**12)
def _log_means(samples: tuple[float, ...]) -> tuple[float, float]:
    limit = METHOD.winsor_limit * statistics.median(samples)
    plain = statistics.fmean(samples)
    winsorised = statistics.fmean([min(sample, limit) for sample in samples])
    return math.log(max(plain, _SHORTEST_MS)), math.log(max(winsorised, _SHORTEST_MS))
