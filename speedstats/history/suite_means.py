"""The geometric mean of a stream's speeds over time. It decides nothing.

It is a chained index: each run moves it by the mean change of all the cases. A case that is added
or dropped, a new segment, or a night that comes in several files therefore does not move it.
"""

import itertools
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from speedstats.history.queries import Point
from speedstats.history.records import RATIO, Run, Segment


@dataclass(frozen=True)
class SuiteMeans:
    levels: dict[str, float]
    """This maps each run's key to the logarithm of the mean."""
    is_relative: bool
    """If so, the last mean is that of the cases' relative speeds. Otherwise the first is 1."""


class SuiteIndex:
    def __init__(self, runs: Sequence[Run], segments: Mapping[int, Segment]) -> None:
        self._runs, self._segments = runs, segments
        self._positions = {run.id: number for number, run in enumerate(runs)}
        self._moves: dict[int, float] = {}
        self._joined = [0] * (len(runs) + 1)
        """Each entry is the number of series that begin to count there, less those that stop."""
        self._latest: list[Point] = []

    def add(self, points: Sequence[Point], *, is_current: bool) -> None:
        segments, moves = self._segments, self._moves
        own = [p for p in points if p.level is not None and segments[p.segment].measure == "speed"]
        offsets: dict[int, float] = {}
        level = 0.0
        for point in own:
            value = point.level or 0
            now = value - offsets.setdefault(point.segment, value - level)
            moves[point.run] = moves.get(point.run, 0) + now - level
            level = now
        if own:
            self._joined[self._positions[own[0].run] + 1] += 1
            if is_current:
                self._latest.append(own[-1])
            else:
                self._joined[self._positions[own[-1].run] + 1] -= 1

    def means(self) -> SuiteMeans:
        levels, level = {}, 0.0
        for run, count in zip(self._runs, itertools.accumulate(self._joined), strict=False):
            if run.id in self._moves:
                level += self._moves[run.id] / max(count, 1)
                levels[run.key] = level
        is_relative = {self._segments[point.segment].unit for point in self._latest} == {RATIO}
        offset = statistics.fmean(p.level or 0 for p in self._latest) - level if is_relative else 0
        return SuiteMeans({key: each + offset for key, each in levels.items()}, is_relative)
