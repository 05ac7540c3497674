"""Finding the slow start of a trial: its initial transient, in the terms of simulation."""

import itertools
import math
import statistics
from collections.abc import Mapping, Sequence

from speedstats.method.constants import METHOD
from speedstats.method.intervals import noise_sd
from speedstats.results.records import Trial


def slow_starts(
    times: Mapping[str, Sequence[float]], kept: int, least_change: float
) -> dict[str, int]:
    """Count each side's slow samples at the start. The last `kept` samples are the timed ones.

    Against the other side the machine's drift cancels, so `least_change` is enough to count.
    A slow start that both sides have, or that a lone side has, must be far larger.
    """
    logs = {role: [math.log(each) for each in own] for role, own in times.items()}
    found = {role: _slow_run(own, kept, math.log(METHOD.slow_start)) for role, own in logs.items()}
    for role, other in itertools.permutations(logs, 2) if kept >= METHOD.period else ():
        ratios = [a - b for a, b in zip(logs[role], logs[other], strict=True)]
        found[role] = max(found[role], _slow_run(ratios, kept, least_change))
    return found


def steps_needed(trials: Mapping[str, Sequence[Trial]], least_change: float) -> int:
    """Return the warm-up that earlier trials have shown a need for.

    A slow start of the workload's comes in every trial and a slow spell of the machine's does
    not, so the median over the latest trials decides.
    """
    needs = []
    for pair in list(zip(*trials.values(), strict=False))[-METHOD.period :]:
        blocks = pair[0].warmup_blocks
        if not blocks or blocks != pair[-1].warmup_blocks:
            needs.append(1)
            continue
        # The first step is always left out, however long it took.
        times = {
            role: (*each.warmup_samples[1:], *deciding_samples(each))
            for role, each in zip(trials, pair, strict=True)
        }
        kept = len(deciding_samples(pair[0]))
        slow = max(slow_starts(times, kept, least_change).values())
        sizes = itertools.chain(blocks, itertools.repeat(pair[0].steps_per_sample))
        needs.append(sum(itertools.islice(sizes, 1 + slow)))
    return statistics.median_high(needs or [1])


def deciding_samples(trial: Trial) -> tuple[float, ...]:
    """Return the series that came straight after the warm-up, which is the longer of the two."""
    return max(trial.shared_samples, trial.samples, key=len)


def _slow_run(series: Sequence[float], kept: int, least: float) -> int:
    """Measure the run at the start that lies above the final level, by Page's CUSUM (1954).

    The sum counts signs, so that one large stall weighs no more than one slow step. It may fall by
    less than a period, in which both sides may be slow. A later slow spell is part of the work.
    """
    timed = series[-kept:]
    level = statistics.median(timed[-max(kept // 3, 1) :])
    noise = noise_sd(timed) if kept >= METHOD.period else 0
    # Halfway to a clear difference, which is the usual reference value of a CUSUM.
    limit = level + max(least, METHOD.sigmas * noise / 2)
    sums = itertools.accumulate(1 if each > limit else -1 for each in series)
    run = [0, *itertools.takewhile(lambda total: total > -METHOD.period, sums)]
    return run.index(max(run))
