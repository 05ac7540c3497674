"""A trial's mean step time, robust to the machine's spikes but not blind to a side's own stalls.

A sample far over its trial's median is a stall. It is the side's own, and counts in full, if it
comes back at the same step of other trials, or if the other side hardly has any. Otherwise it is
the machine's, and is capped.
"""

import bisect
import functools
import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from speedstats.results.records import Trial

CAP = 2.0
"""The machine's spike counts for this many times its side's median in that trial."""
_STALL = 1.5
_MATERIAL_SHARE = 0.01
_SIGN_TEST_RATE = 1 / 32
_ONE_SIDED = 4
_SHORTEST = 1e-12


@dataclass(frozen=True)
class Means:
    usual: float
    """With stalls capped, except those that come back at the same step."""
    plain: float
    regular_share: float
    """What the stalls that come back add, as a share of the median."""
    steps: int


@dataclass(frozen=True)
class _Stall:
    steps: range
    beyond_cap: float
    """What it adds to the mean, in the samples' unit."""
    share: float


@dataclass(frozen=True)
class _Reading:
    steps: range
    capped: float
    stalls: tuple[_Stall, ...]


def means(trials: Sequence[Trial]) -> list[Means]:
    """Of each trial of one side."""
    readings = [_read(t.samples, t.warmup_steps, t.steps_per_sample) for t in trials]
    stalls_at = _overlap_counter([stall.steps for each in readings for stall in each.stalls])
    trials_at = _overlap_counter([each.steps for each in readings])
    found = []
    for reading in readings:
        usual, plain, share = reading.capped, reading.capped, 0.0
        for stall in reading.stalls:
            plain += stall.beyond_cap
            if stalls_at(stall.steps) > max(trials_at(stall.steps) / 2, 1):
                usual, share = usual + stall.beyond_cap, share + stall.share
        found.append(Means(usual, plain, share, len(reading.steps)))
    return found


def log_times(sides: Sequence[Sequence[Means]]) -> list[list[float]]:
    """For each side, the logarithm of the mean that counts, in each trial."""
    is_plain = _stalling_at_random(sides) is not None
    return [[math.log(m.plain if is_plain else m.usual) for m in side] for side in sides]


def pooled_time(side: Sequence[Means]) -> float:
    """The plain mean of all the steps."""
    return sum(m.plain * m.steps for m in side) / sum(m.steps for m in side)


def pooled_ratio(first: Sequence[Means], second: Sequence[Means]) -> float:
    """Of all the steps. Stalls are capped only if both sides have their share of them."""
    usual = [sum(m.usual * m.steps for m in side) for side in (first, second)]
    plain = [sum(m.plain * m.steps for m in side) for side in (first, second)]
    less, more = sorted(whole / part - 1 for whole, part in zip(plain, usual, strict=True))
    is_plain = more > _ONE_SIDED * less or _stalling_at_random([first, second]) is not None
    return plain[0] / plain[1] if is_plain else usual[0] / usual[1]


def stalling_side(sides: Sequence[Sequence[Means]]) -> int | None:
    """The position of the side whose stalls set it apart, if there is one."""
    excess = [
        trial[0].regular_share - sum(other.regular_share for other in trial[1:])
        for trial in zip(*sides, strict=True)
    ]
    # Only long trials reach a late step, so the others are no evidence against it.
    regular = _lopsided([each for each in excess if each], fewest=2)
    return _stalling_at_random(sides) if regular is None else regular


def _stalling_at_random(sides: Sequence[Sequence[Means]]) -> int | None:
    shares = [[m.plain / m.usual - 1 for m in side] for side in sides]
    if len(sides) == 1:
        stalled = sum(share > _MATERIAL_SHARE for share in shares[0])
        return 0 if stalled > max(len(shares[0]) / 2, 1) else None
    return _lopsided([a - b for a, b in zip(*shares, strict=True)], fewest=3)


def _lopsided(excess: Sequence[float], *, fewest: int) -> int | None:
    """0 if the first side's excess over the second is beyond chance, and 1 if the reverse is."""
    total = sum(excess)
    if abs(total) <= _MATERIAL_SHARE * len(excess):
        return None
    more, less = sum(each * total > 0 for each in excess), sum(each * total < 0 for each in excess)
    # The machine's spikes would fall on both sides alike.
    chance = sum(math.comb(more + less, k) for k in range(less + 1)) / (1 << (more + less))
    is_lopsided = more >= fewest and (less == 0 or chance <= _SIGN_TEST_RATE)
    return int(total < 0) if is_lopsided else None


@functools.lru_cache(maxsize=2**12)
def _read(samples: tuple[float, ...], first: int, block: int) -> _Reading:
    median, count = max(statistics.median(samples), _SHORTEST), len(samples)
    cap = CAP * median
    stalls = tuple(
        _Stall(
            steps=range(first + n * block, first + (n + 1) * block),
            beyond_cap=max(sample - cap, 0) / count,
            share=(sample / median - 1) / count,
        )
        for n, sample in enumerate(samples)
        if sample > _STALL * median
    )
    capped = math.fsum(min(sample, cap) for sample in samples) / count
    return _Reading(range(first, first + block * count), max(capped, _SHORTEST), stalls)


def _overlap_counter(spans: Sequence[range]) -> Callable[[range], int]:
    starts, stops = sorted(s.start for s in spans), sorted(s.stop for s in spans)
    return lambda span: bisect.bisect_left(starts, span.stop) - bisect.bisect(stops, span.start)
