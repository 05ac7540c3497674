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


def stalling_side(sides: Sequence[Sequence[Means]]) -> int | None:
    """The position of the side whose stalls are its own, if there is one."""
    if len(sides) == 1:
        return 0 if _stalls_alone(sides[0]) else None
    excess = [a.stalled - b.stalled for a, b in zip(*sides, strict=True)]
    total = sum(excess)
    if abs(total) <= _MATERIAL_SHARE * len(excess):
        return None
    more, less = sum(each * total > 0 for each in excess), sum(each * total < 0 for each in excess)
    # The machine's spikes would fall on both sides alike.
    chance = sum(math.comb(more + less, k) for k in range(less + 1)) / (1 << (more + less))
    is_lopsided = more >= 2 and (less == 0 or chance <= _SIGN_TEST_RATE)
    return int(total < 0) if is_lopsided else None


def log_times(sides: Sequence[Sequence[Means]]) -> list[list[float]]:
    """For each side, the logarithm of each trial's mean: capped, unless one side stalls."""
    is_plain = stalling_side(sides) is not None
    return [[math.log(m.plain if is_plain else m.capped) for m in side] for side in sides]


def _stalls_alone(side: Sequence[Means]) -> bool:
    """With no other side to go by: whether it stalls in most trials."""
    return sum(each.stalled > _MATERIAL_SHARE for each in side) > max(len(side) / 2, 1)
