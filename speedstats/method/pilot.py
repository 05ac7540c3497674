"""What long trials say about short ones.

Short trials never meet a step that is slow once in fifty. So the first trial is a long one, a
pilot study. A short trial is like the start of a long one, and counts only if that start tells
the same story as the whole.
"""

import functools
import math
import statistics
from collections.abc import Sequence

from speedstats.method import crowding, estimators, warmup
from speedstats.method.conditions import Conditions
from speedstats.method.constants import METHOD
from speedstats.method.metrics import as_times
from speedstats.method.statuses import has_time_limit, sides, without_trials
from speedstats.results.records import Case, Trial

Series = tuple[float, ...]


def counted(case: Case, conditions: Conditions) -> Case:
    """Return the case without the trials that were crowded, or too short to be fair."""
    case = crowding.without_passing_crowds(case, conditions)
    times = as_times(case)
    lengths = {n: _length(t) for n, t in enumerate(times.candidate.trials) if not t.is_long}
    unfair = {each for each in set(lengths.values()) if would_mislead(times, conditions, each)}
    return without_trials(case, {n for n, length in lengths.items() if length in unfair})


def long_trials(case: Case) -> list[tuple[Series, ...]]:
    """Return each side's samples, for every long trial of the timing that decides the case."""
    kind = "shared_samples" if case.timing == "shared" else "samples"
    timed = (s.trials for s in sides(as_times(case)).values() if s.trials and not s.fault)
    return [
        tuple(getattr(trial, kind) for trial in pair)
        for pair in zip(*timed, strict=False)
        if pair[0].is_long and len(getattr(pair[0], kind)) == _length(pair[0])
    ]


def has_full_length(case: Case) -> bool:
    """Tell whether any trial was as long as the method asks, and not cut short by the budget."""

    def is_full(pair: Sequence[Trial]) -> bool:
        sampled_ms = sum(sum(warmup.deciding_samples(t)) * t.steps_per_sample for t in pair)
        # Rounding down to whole periods can take away up to half.
        return _length(pair[0]) >= METHOD.long_samples or sampled_ms >= 1000 * METHOD.long_s / 2

    timed = (side.trials for side in sides(case).values() if side.trials)
    return any(map(is_full, zip(*timed, strict=False)))


def would_mislead(case: Case, conditions: Conditions, samples: int) -> bool:
    """Tell whether the first samples of long trials give another value than all of their samples.

    The median over those trials decides, so that one spike of the machine's soon stops counting.
    Plain means show a rare long stall, and winsorised means show stalls that such a spike hides.
    """
    long = [trial for trial in long_trials(case) if len(trial[0]) > samples]
    ratios = [trial for trial in long if len(trial) == 2]
    times = [trial[-1:] for trial in long if has_time_limit(case)]
    return any(
        abs(statistics.median(_gap(trial, samples, cap) for trial in watched))
        > estimators.least_change(conditions)
        for watched in (ratios, times)
        for cap in (math.inf, METHOD.winsor_limit)
        if watched
    )


@functools.lru_cache(maxsize=2**12)
def _gap(trial: tuple[Series, ...], samples: int, cap: float) -> float:
    """Compare the start of a trial with the whole, by the rounds that stand out from its noise.

    The other rounds get each side's median (hard thresholding). Otherwise the noise of so few
    samples would hide a rare stall. A sample counts for at most `cap` times that median.
    """
    usual = tuple(statistics.median(own) for own in trial)
    centre, limit = _log_value([usual]), METHOD.sigmas * estimators.round_noise(*trial)
    kept = [
        tuple(min(time, cap * median) for time, median in zip(times, usual, strict=True))
        if abs(_log_value([times]) - centre) > limit
        else usual
        for times in zip(*trial, strict=True)
    ]
    return _log_value(kept[:samples]) - _log_value(kept)


def _log_value(rounds: Sequence[Series]) -> float:
    """Return the logarithm of two sides' ratio, or of a lone side's time."""
    first, *others = (math.log(sum(own) / len(own)) for own in zip(*rounds, strict=True))
    return first - sum(others)


def _length(trial: Trial) -> int:
    return len(warmup.deciding_samples(trial))
