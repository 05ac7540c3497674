"""The axis values that changed cases share more often than chance would have it.

A group is all the cases with given values on up to three axes. Its chance is Fisher's exact
probability, summed over every group that could have looked as striking.
"""

import itertools
import math
from collections.abc import Hashable, Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

FALSE_CAUSE_RATE = 0.025
"""At most this share of random scatters are given a cause."""
MOST_CAUSES = 20
_DEPTH = 3
_MOST_AXES = 14
_SLACK = 1e-9
Numbers = NDArray[np.int64]
Facets = Mapping[str, Hashable]


class Grouping:
    """Cases go by their positions in `table`."""

    def __init__(self, table: Sequence[Facets]) -> None:
        self._count = len(table)
        axes = sorted({axis for facets in table for axis in facets})
        coded = [_codes([facets.get(axis) for facets in table]) for axis in axes]
        telling = [c for c in coded if len({*c.tolist()}) > 1 and c.max() + 1 < (c >= 0).sum()]
        # Where there are too many, those with the fewest gaps.
        self._axes = sorted(telling, key=lambda codes: int((codes < 0).sum()))[:_MOST_AXES]
        self._log_factorials = np.concatenate([[0], np.log(np.arange(1, len(table) + 1)).cumsum()])
        self._weights = np.random.default_rng(0).integers(1, 2**35, len(table))

    def causes(self, changed: Sequence[int], eligible: Sequence[int]) -> Iterator[list[int]]:
        """For each cause, the changed cases that it explains. `eligible` holds `changed`."""
        is_changed, left = np.zeros(self._count, bool), np.array(eligible, np.int64)
        is_changed[list(changed)] = True
        for _ in range(MOST_CAUSES):
            hits = is_changed[left]
            if not 1 < hits.sum() < len(left) or (inside := self._best(left, hits)) is None:
                return
            yield left[inside & hits].tolist()
            left = left[~inside]

    def leading(self, ranked: Sequence[int], eligible: Sequence[int]) -> list[int]:
        """Of the changed cases, largest first, the first few if they are all of one small group."""
        found: list[int] = []
        left, order = np.array(sorted(eligible), np.int64), np.array(ranked, np.int64)
        for _ in range(MOST_CAUSES):
            order = order[np.isin(order, left)]
            if len(order) < 2 or not (run := self._leading(left, np.searchsorted(left, order))):
                break
            found += order[: run[0]].tolist()
            left = left[~run[1]]
        return found

    def _partitions(self, left: Numbers) -> Iterator[tuple[Numbers, Numbers]]:
        """For each set of axes: each case's group, 0 for none, and the groups' sizes."""
        axes = [codes[left] + 1 for codes in self._axes]

        def refined(groups: Numbers, start: int, depth: int) -> Iterator[tuple[Numbers, Numbers]]:
            for number, codes in enumerate(axes[start:], start + 1):
                finer = np.where(groups * codes > 0, groups * (codes.max() + 1) + codes, 0)
                if finer.max() > len(left):
                    finer = np.unique(np.append(finer, 0), return_inverse=True)[1][:-1]
                sizes = np.bincount(finer)
                sizes[0] = 0
                if sizes.max() > 1:
                    yield finer, sizes
                    yield from refined(finer, number, depth + 1) if depth < _DEPTH else ()

        return refined(np.ones(len(left), np.int64), 0, 1)

    def _distinct(self, left: Numbers, hits: NDArray[np.bool_]) -> tuple[Numbers, ...]:
        """The size, hits and mark of each group. Two names for the same cases are one group."""
        parts: list[Numbers] = [np.zeros((3, 0), np.int64)]
        for groups, sizes in self._partitions(left):
            inside = np.bincount(groups[hits], minlength=len(sizes))
            marks = np.bincount(groups, self._weights[left]).astype(np.int64)
            parts.append(np.stack([sizes, inside, marks])[:, sizes > 1])
        found = np.concatenate(parts, axis=1)
        return tuple(found[:, np.unique(found[2], return_index=True)[1]])

    def _best(self, left: Numbers, hits: NDArray[np.bool_]) -> NDArray[np.bool_] | None:
        sizes, inside, marks = self._distinct(left, hits)
        if not len(sizes):
            return None
        kinds, kind_of, counts = np.unique(sizes, return_inverse=True, return_counts=True)
        tails = [self._log_tails(len(left), int(hits.sum()), size) for size in kinds.tolist()]
        starts = np.cumsum([0, *map(len, tails)])[:-1]
        chances = np.concatenate(tails)[starts[kind_of] + inside]
        least = chances.min() + _SLACK
        overall = sum(
            count * math.exp(tail[tail <= least].max(initial=-np.inf))
            for count, tail in zip(counts.tolist(), tails, strict=True)
        )
        if overall > FALSE_CAUSE_RATE:
            return None
        mark = marks[chances <= least].min()
        for groups, found in self._partitions(left):
            is_it = (np.bincount(groups, self._weights[left]) == mark) & (found > 0)
            if is_it.any():
                return np.asarray(groups == is_it.argmax())
        return None

    def _leading(self, left: Numbers, order: Numbers) -> tuple[int, NDArray[np.bool_]] | None:
        best: tuple[float, int, NDArray[np.bool_] | None] = (0, 0, None)
        for groups, sizes in self._partitions(left):
            top = groups[order[0]]
            length = int(np.append(groups[order] != top, True).argmax())
            if top and length > 1:
                chance = float(self._log_all_inside(len(left), length, sizes[top]))
                best = (chance, length, groups == top) if chance < best[0] else best
        chance, length, inside = best
        if inside is None:
            return None
        sizes = self._distinct(left, np.zeros(len(left), bool))[0]
        rivals = sizes[(length <= sizes) & (sizes <= inside.sum())]
        # Any length could have come up. These weights, one for each, add up to 1.
        allowed = FALSE_CAUSE_RATE / (length * (length - 1))
        is_chance = np.exp(self._log_all_inside(len(left), length, rivals)).sum() > allowed
        return None if is_chance else (length, inside)

    def _log_all_inside(self, count: int, length: int, sizes: Numbers) -> NDArray[np.float64]:
        return self._log_ways(sizes, length) - self._log_ways(count, length)

    def _log_tails(self, count: int, changed: int, size: int) -> NDArray[np.float64]:
        """For each number, the chance that a group of that size holds at least so many."""
        fewest = max(size + changed - count, 0)
        hits = np.arange(fewest, min(size, changed) + 1)
        ways = self._log_ways(changed, hits) + self._log_ways(count - changed, size - hits)
        tails = np.logaddexp.accumulate(ways[::-1] - self._log_ways(count, size))[::-1]
        return np.concatenate([np.zeros(fewest), tails])

    def _log_ways(self, count: int | Numbers, taken: int | Numbers) -> NDArray[np.float64]:
        logs = self._log_factorials
        return np.asarray(logs[count] - logs[taken] - logs[count - taken])


def _codes(values: Sequence[Hashable]) -> Numbers:
    """-1 where a case lacks the axis."""
    numbers: dict[Hashable, int] = dict(zip(dict.fromkeys([None, *values]), itertools.count(-1)))
    return np.array([numbers[value] for value in values], np.int64)
