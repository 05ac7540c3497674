"""A trial's mean step time, robust to the machine's spikes but not blind to a side's own stalls."""

import functools
import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

CAP = 2.0
"""A sample counts for at most this many times its side's median in that trial."""
_MATERIAL_SHARE = 0.01
_SIGN_TEST_RATE = 1 / 32
_SHORTEST = 1e-12

Samples = tuple[float, ...]


@dataclass(frozen=True)
class Means:
    capped: float
    plain: float

    @property
    def stalled(self) -> float:
        """The time above the cap, as a share of the rest."""
        return self.plain / self.capped - 1


@functools.lru_cache(maxsize=2**16)
def means(samples: Samples) -> Means:
    cap = CAP * statistics.median(samples)
    capped = math.fsum(min(sample, cap) for sample in samples) / len(samples)
    return Means(max(capped, _SHORTEST), max(math.fsum(samples) / len(samples), _SHORTEST))


def stalls_more(side: Sequence[Means], other: Sequence[Means]) -> bool:
    """Whether this side's stalls are its own. The machine's would fall on both sides alike."""
    excess = [a.stalled - b.stalled for a, b in zip(side, other, strict=True)]
    more, less = sum(each > 0 for each in excess), sum(each < 0 for each in excess)
    if more < 2 or statistics.fmean(excess) < _MATERIAL_SHARE:
        return False
    chance = sum(math.comb(more + less, k) for k in range(less + 1)) / (1 << (more + less))
    return less == 0 or chance <= _SIGN_TEST_RATE


def stalls_alone(side: Sequence[Means]) -> bool:
    """With no other side to go by: whether it stalls in most trials."""
    return sum(each.stalled > _MATERIAL_SHARE for each in side) > max(len(side) / 2, 1)


def log_times(*sides: Sequence[Samples]) -> list[list[float]]:
    """For each side, the logarithm of each trial's mean: capped, unless one side stalls."""
    found = [[means(samples) for samples in side] for side in sides]
    if len(found) == 1:
        is_plain = stalls_alone(found[0])
    else:
        is_plain = stalls_more(found[0], found[1]) or stalls_more(found[1], found[0])
    return [[math.log(m.plain if is_plain else m.capped) for m in side] for side in found]
