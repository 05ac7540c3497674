"""Gives a release one cell for a case, from all its builds and those of the earlier release."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import sqlalchemy as sa
from packaging.version import Version

from speedstats.history import release_rules
from speedstats.history.queries import Point
from speedstats.history.readings import Key, Reading, latest_readings
from speedstats.history.records import Run, Segment
from speedstats.history.release_rules import MISSING, Cell, rank, severity
from speedstats.history.versions import label_of, release_named

_AMBIGUOUS = Cell("unsure", "no earlier build with this label")


class Build(NamedTuple):
    branch: str
    label: str


class Builds:
    """This holds one configuration's runs. A release has a build for each branch and label."""

    def __init__(
        self,
        connection: sa.Connection,
        runs: Sequence[Run],
        segments: dict[int, Segment],
        bases: Sequence[Version],
        tolerance: float,
    ) -> None:
        """`bases` is the release to compare with, and then its earlier patch releases."""
        self._connection, self._runs, self._segments = connection, runs, segments
        self._bases, self._tolerance = bases, tolerance
        self._readings: dict[Version, dict[Key, dict[Build, Reading]]] = {}

    def readings(self, version: Version) -> dict[Key, dict[Build, Reading]]:
        """Return each case's latest reading in each of that version's builds."""
        if version not in self._readings:
            groups: dict[Build, list[Run]] = {}
            for run in self._runs:
                if release_named(run.version) == version:
                    groups.setdefault(Build(run.branch, label_of(run.version)), []).append(run)
            found = self._readings[version] = {}
            for build, own in groups.items():
                for key, reading in latest_readings(self._connection, own).items():
                    found.setdefault(key, {})[build] = reading
        return self._readings[version]

    def cell(self, key: Key, version: Version, earlier: Sequence[Version]) -> Cell:
        """Return the worst cell. Having fewer labels than an `earlier` version is `missing`."""
        labels = self._labels(key, version)
        if not labels:
            return MISSING
        # A label that has given way to another, as cu130 to cu132, is not missing.
        expected = max((labels, *(self._labels(key, each) for each in earlier)), key=len)
        cells = [
            self._judged(key, build, now, labels)._replace(label=build.label)
            for build, now in self.readings(version)[key].items()
        ]
        cells += (MISSING._replace(label=label) for label in sorted(expected - labels))
        worst = min(cells, key=lambda cell: (rank(cell), severity(cell)))
        return worst if len(expected) > 1 else worst._replace(label="")

    def _labels(self, key: Key, version: Version) -> set[str]:
        return {build.label for build in self.readings(version).get(key, ())}

    def _judged(self, key: Key, build: Build, now: Reading, labels: set[str]) -> Cell:
        """An earlier patch release settles a cell that it finds slower, or alone can compare."""
        cell = self._against(self._bases[0], key, build, now, labels)
        is_open = cell.marker == "unsure" or (now.point.level is not None and not cell.speed)
        for base in self._bases[1:] if is_open else ():
            older = self._against(base, key, build, now, labels)
            says_more = not cell.speed and (older.speed or rank(older) > rank(cell))
            if older.marker == "fail" or says_more:
                return older._replace(word=f"{older.word} against {base}")
        return cell

    def _against(
        self, base: Version, key: Key, build: Build, now: Reading, labels: set[str]
    ) -> Cell:
        points: list[Point | None]
        if release_named(now.run.reference_version) == base:
            points = [release_rules.own_reference(now.point)]
        else:
            found = _counterparts(self.readings(base).get(key, {}), build, labels)
            points = [each.point for each in next(filter(None, found), [])]
        measure = None if key[1] else self._segments[now.point.segment].measure
        cells = [
            release_rules.judge(before, now.point, self._tolerance, measure)
            for before in points or [None]
        ]
        cells = [cell for cell in cells if cell != release_rules.INCOMPARABLE] or cells
        is_agreed = len({cell.marker for cell in cells}) == 1
        return (min(cells, key=severity) if is_agreed else _AMBIGUOUS)._replace(run=now.run.key)


def _counterparts(
    earlier: dict[Build, Reading], build: Build, labels: set[str]
) -> Iterator[list[Reading]]:
    """Yield the earlier readings that may stand for a build, from the likeliest on."""
    yield [reading for each, reading in earlier.items() if each == build]
    yield [reading for each, reading in earlier.items() if each.label == build.label][-1:]
    yield [reading for each, reading in earlier.items() if each.label not in labels]
    yield [*earlier.values()]
