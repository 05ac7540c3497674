"""Finding axis values that changed cases share more often than chance explains.

A group is all the cases with given values on up to three axes. Each group gets the p-value of
Fisher's exact test. To correct for testing many groups, the probability of a result at least as
extreme is summed over all of them (a union bound).
"""

import itertools
import math
from collections.abc import Hashable, Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

FALSE_CAUSE_RATE = 0.025
"""If cases change at random, at most this share of results is given a cause."""
_MAX_CAUSES = 20
_MAX_GROUP_AXES = 3
_MAX_AXES = 14
_EPSILON = 1e-9
Numbers = NDArray[np.int64]
Mask = NDArray[np.bool_]
Facets = Mapping[str, Hashable]


class Grouping:
    """The groups of a table of cases. Methods refer to a case by its position in `table`."""

    def __init__(self, table: Sequence[Facets]) -> None:
        self._count = len(table)
        axes = sorted({axis for facets in table for axis in facets})
        coded = [_codes([facets.get(axis) for facets in table]) for axis in axes]
        # An axis is informative if its cases differ, and at least two of them share a value.
        informative = [c for c in coded if len({*c.tolist()}) > 1 and c.max() + 1 < (c >= 0).sum()]
        # If there are too many axes, keep those that the fewest cases lack.
        self._axes = sorted(informative, key=lambda codes: int((codes < 0).sum()))[:_MAX_AXES]
        self._log_factorials = np.concatenate([[0], np.log(np.arange(1, len(table) + 1)).cumsum()])
        # The sum of these random weights over a group's cases is the group's hash.
        self._weights = np.random.default_rng(0).integers(1, 2**35, len(table))

    def causes(self, changed: Sequence[int], eligible: Sequence[int]) -> Iterator[list[int]]:
        """Yield the changed cases that each cause explains. `eligible` must include `changed`."""
        is_changed, pool = np.zeros(self._count, bool), np.array(eligible, np.int64)
        is_changed[list(changed)] = True
        for _ in range(_MAX_CAUSES):
            hits = is_changed[pool]
            if not 1 < hits.sum() < len(pool) or (inside := self._best_group(pool, hits)) is None:
                return
            yield pool[inside & hits].tolist()
            pool = pool[~inside]

    def leading(self, ranked: Sequence[int], eligible: Sequence[int]) -> list[int]:
        """Return the first cases of `ranked`, the largest changes, that share a small group."""
        found: list[int] = []
        pool, order = np.array(sorted(eligible), np.int64), np.array(ranked, np.int64)
        for _ in range(_MAX_CAUSES):
            order = order[np.isin(order, pool)]
            run = len(order) > 1 and self._leading_group(pool, np.searchsorted(pool, order))
            if not run:
                break
            length, inside = run
            found += order[:length].tolist()
            pool = pool[~inside]
        return found

    def _partitions(self, pool: Numbers) -> Iterator[tuple[Numbers, Numbers]]:
        """For each set of axes, yield each case's group (0 for none) and the groups' sizes."""
        axes = [codes[pool] + 1 for codes in self._axes]

        def refined(groups: Numbers, start: int, depth: int) -> Iterator[tuple[Numbers, Numbers]]:
            for number, codes in enumerate(axes[start:], start + 1):
                finer = np.where(groups * codes > 0, groups * (codes.max() + 1) + codes, 0)
                if finer.max() > len(pool):
                    finer = np.unique(np.append(finer, 0), return_inverse=True)[1][:-1]
                sizes = np.bincount(finer)
                sizes[0] = 0
                if sizes.max() > 1:
                    yield finer, sizes
                    if depth < _MAX_GROUP_AXES:
                        yield from refined(finer, number, depth + 1)

        return refined(np.ones(len(pool), np.int64), 0, 1)

    def _distinct_groups(self, pool: Numbers, hits: Mask) -> tuple[Numbers, ...]:
        """Return each group's size, hits and hash. Groups with the same cases count once."""
        parts: list[Numbers] = [np.zeros((3, 0), np.int64)]
        for groups, sizes in self._partitions(pool):
            inside = np.bincount(groups[hits], minlength=len(sizes))
            hashes = np.bincount(groups, self._weights[pool]).astype(np.int64)
            parts.append(np.stack([sizes, inside, hashes])[:, sizes > 1])
        found = np.concatenate(parts, axis=1)
        return tuple(found[:, np.unique(found[2], return_index=True)[1]])

    def _best_group(self, pool: Numbers, hits: Mask) -> Mask | None:
        """Return the group with the lowest p-value, if it is significant after correction."""
        sizes, inside, hashes = self._distinct_groups(pool, hits)
        if not len(sizes):
            return None
        kinds, kind_of, counts = np.unique(sizes, return_inverse=True, return_counts=True)
        tails = [self._log_tails(len(pool), int(hits.sum()), size) for size in kinds.tolist()]
        starts = np.cumsum([0, *map(len, tails)])[:-1]
        log_ps = np.concatenate(tails)[starts[kind_of] + inside]
        smallest = log_ps.min() + _EPSILON
        family_p = sum(
            count * math.exp(tail[tail <= smallest].max(initial=-np.inf))
            for count, tail in zip(counts.tolist(), tails, strict=True)
        )
        if family_p > FALSE_CAUSE_RATE:
            return None
        best_hash = hashes[log_ps <= smallest].min()
        for groups, found in self._partitions(pool):
            is_best = (np.bincount(groups, self._weights[pool]) == best_hash) & (found > 0)
            if is_best.any():
                return np.asarray(groups == is_best.argmax())
        return None

    def _leading_group(self, pool: Numbers, order: Numbers) -> tuple[int, Mask] | None:
        """Find a group that holds the first few of `order`. Return how many, and its cases."""
        best: tuple[float, int, Mask | None] = (0, 0, None)
        for groups, sizes in self._partitions(pool):
            top = groups[order[0]]
            length = int(np.append(groups[order] != top, True).argmax())
            if top and length > 1:
                log_p = float(self._log_all_inside(len(pool), length, sizes[top]))
                if log_p < best[0]:
                    best = (log_p, length, groups == top)
        log_p, length, inside = best
        if inside is None:
            return None
        sizes = self._distinct_groups(pool, np.zeros(len(pool), bool))[0]
        rival_sizes = sizes[(length <= sizes) & (sizes <= inside.sum())]
        # Any length could have been seen, so the lengths share the rate. These shares sum to 1.
        allowed = FALSE_CAUSE_RATE / (length * (length - 1))
        family_p = np.exp(self._log_all_inside(len(pool), length, rival_sizes)).sum()
        return None if family_p > allowed else (length, inside)

    def _log_all_inside(self, count: int, length: int, sizes: Numbers) -> NDArray[np.float64]:
        return self._log_choose(sizes, length) - self._log_choose(count, length)

    def _log_tails(self, count: int, changed: int, size: int) -> NDArray[np.float64]:
        """Return log P(a group of this size holds at least k changed cases), for each k."""
        fewest = max(size + changed - count, 0)
        hits = np.arange(fewest, min(size, changed) + 1)
        ways = self._log_choose(changed, hits) + self._log_choose(count - changed, size - hits)
        tails = np.logaddexp.accumulate(ways[::-1] - self._log_choose(count, size))[::-1]
        return np.concatenate([np.zeros(fewest), tails])

    def _log_choose(self, count: int | Numbers, taken: int | Numbers) -> NDArray[np.float64]:
        logs = self._log_factorials
        return np.asarray(logs[count] - logs[taken] - logs[count - taken])


def _codes(values: Sequence[Hashable]) -> Numbers:
    """Number the distinct values from 0. A case that lacks the axis gets -1."""
    numbers: dict[Hashable, int] = dict(zip(dict.fromkeys([None, *values]), itertools.count(-1)))
    return np.array([numbers[value] for value in values], np.int64)
