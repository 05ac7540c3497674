"""Which of a result's changes stand out from its noise, and what they have in common."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from speedstats.core.records import replace
from speedstats.method import intervals, suite_noise
from speedstats.results.records import Case, Cause, Change, Noise, ParamValue, Result

if TYPE_CHECKING:
    from speedstats.causes.shared_axes import Grouping

Where = dict[str, ParamValue]
_VARIANT = "variant"
"""This axis may list several options, each of which can be a cause."""
_MIRROR_FACTOR, _MAX_MIRROR_FACTOR = 2, 3
_WHOLE_SUITE = 2
"""A suite that moves by this many tolerances, and as many spreads, has changed as a whole."""
_DIRECTIONS: tuple[Change, ...] = ("slower", "faster")


def _has_vanished(case: Case) -> bool:
    was_run = case.baseline is not None and case.baseline.status not in ("skipped", "missing")
    return case.verdict == "removed" or (was_run and case.candidate.status == "skipped")


_CHANGED: dict[Change, Callable[[Case], bool]] = {
    "failed": lambda case: case.failure == "new",
    "slower": lambda case: case.verdict == "slower",
    "removed": _has_vanished,
    "faster": lambda case: case.verdict == "faster",
}
_ELIGIBLE: dict[Change, Callable[[Case], bool]] = {
    "failed": lambda c: c.failure == "new" or (c.candidate.status == "ok" and not c.failure),
    "slower": lambda case: case.relative_speed is not None,
    "removed": lambda case: case.verdict != "added",
    "faster": lambda case: case.relative_speed is not None,
}


def with_causes(result: Result) -> Result:
    """Return the result with its causes. A diff also gets its noise and its outliers marked."""
    table = _Table(result.cases)
    changed = {change: table.positions(test) for change, test in _CHANGED.items()}
    noise, outliers = None, set[int]()
    if result.kind == "diff":
        noise, outliers = _find_outliers(table, changed, result)
    if noise and noise.is_two_way:
        changed |= {way: [n for n in changed[way] if n in outliers] for way in _DIRECTIONS}
    causes: list[Cause] = []
    for change, positions in changed.items():
        # Unless explained slowdowns are left out, all other cases look like a cause of speed-ups.
        slowed = {name for cause in causes if cause.change == "slower" for name in cause.cases}
        causes += table.causes(change, positions, slowed if change == "faster" else set())
    if result.kind != "diff":
        return replace(result, causes=tuple(causes))
    ids = {table.cases[n].id for n in outliers}.union(*(cause.cases for cause in causes))
    cases = [
        replace(case, stands_out=case.id in ids) if case.verdict in _DIRECTIONS else case
        for case in result.cases
    ]
    return replace(result, noise=noise, causes=tuple(causes), cases=tuple(cases))


def causes_of(result: Result) -> tuple[Cause, ...]:
    """Return the stored causes, or compute them if the file has none."""
    return result.causes if result.causes or result.noise else with_causes(result).causes


def changed_cases(result: Result, change: Change) -> list[Case]:
    return list(filter(_CHANGED[change], result.cases))


def distinctive_values(cases: Sequence[Case], among: Sequence[Case]) -> Where:
    """Return the axis values that all of `cases` have, and that some case of `among` lacks."""
    shared = _shared([_facets(case) for case in cases])
    common = _shared([shared, *map(_facets, among)])
    return _to_where({key: value for key, value in shared.items() if key not in common})


def workload_of(case: Case) -> str:
    return case.workload or case.id.partition(" ")[0]


def has_values(case: Case, where: Mapping[str, ParamValue]) -> bool:
    return _to_facets(where).items() <= _facets(case).items()


class _Table:
    """A result's cases, which the search for causes refers to by position."""

    def __init__(self, cases: Sequence[Case]) -> None:
        # Sorting makes the answer independent of the order of the rows in the input.
        self.cases = sorted(cases, key=lambda case: case.id)

    @cached_property
    def facets(self) -> list[Where]:
        return [_facets(case) for case in self.cases]

    @cached_property
    def grouping(self) -> "Grouping":
        from speedstats.causes.shared_axes import Grouping  # Most results do not need NumPy.

        return Grouping(self.facets)

    def positions(self, test: Callable[[Case], bool]) -> list[int]:
        return [n for n, case in enumerate(self.cases) if test(case)]

    def causes(self, change: Change, changed: list[int], excluded_ids: set[str]) -> list[Cause]:
        eligible = self.positions(_ELIGIBLE[change]) if len(changed) > 1 else []
        population = [n for n in eligible if self.cases[n].id not in excluded_ids]
        if len(changed) >= len(population):
            return []
        common = _shared([self.facets[n] for n in eligible])
        causes = []
        for members in self.grouping.causes(changed, population):
            shared = _shared([self.facets[n] for n in members])
            among = sum(shared.items() <= self.facets[n].items() for n in eligible)
            where = _to_where({key: value for key, value in shared.items() if key not in common})
            ids = tuple(self.cases[n].id for n in members)
            causes.append(Cause(change=change, where=where, cases=ids, among=among))
        return causes


def _find_outliers(
    table: _Table, changed: Mapping[Change, list[int]], result: Result
) -> tuple[Noise | None, set[int]]:
    """Return a diff's noise, and the positions of the changed cases that stand out from it."""
    speeds = enumerate(case.relative_speed for case in table.cases)
    logs = {n: math.log(speed.estimate) for n, speed in speeds if speed}
    noise = suite_noise.estimate([*logs.values()], result.settings.confidence)
    slower, faster = (
        sorted(logs.keys() & changed[way], key=lambda n: (-abs(logs[n]), n)) for way in _DIRECTIONS
    )
    if not noise or noise.cases < suite_noise.MANY_CASES:
        found = [_small_suite_outliers(table, moved, logs, result) for moved in (slower, faster)]
        return noise, set().union(*found)
    if suite_noise.has_shifted(noise, result.settings.tolerance, _WHOLE_SUITE):
        return noise, set(slower if noise.shift < 0 else faster)
    outliers: set[int] = set()
    for moved in (slower, faster):
        if len(moved) > 1:
            outliers.update(table.grouping.leading(moved, [*logs]))
    # A few cases may be far noisier than the rest. Such noise also shows in the other direction.
    tails = [[abs(logs[n]) for n in moved if n not in outliers] for moved in (faster, slower)]
    for moved, opposite in zip((slower, faster), tails, strict=True):
        mirrored = _MIRROR_FACTOR * opposite[1] if len(opposite) > 1 else 0
        bound = min(max(noise.bound, mirrored), _MAX_MIRROR_FACTOR * noise.bound)
        # A small shift of the whole suite comes from the machine, so it is discounted.
        outliers.update(n for n in moved if min(abs(logs[n]), abs(logs[n] - noise.shift)) > bound)
    counts = (sum(n not in outliers for n in changed[way]) for way in _DIRECTIONS)
    return replace(noise, is_two_way=suite_noise.is_two_way(*counts)), outliers


def _small_suite_outliers(
    table: _Table, moved: list[int], logs: Mapping[int, float], result: Result
) -> list[int]:
    if not moved:
        return []
    confidence = result.settings.confidence
    design = intervals.Design(cases=len(logs), confidence=confidence, fixed_trials=1)
    others = [log for n, log in logs.items() if n not in moved]
    noise_bound = suite_noise.small_suite_bound(others, 2 * design.error_rate(1))
    bound = min(intervals.half_width(0, 1, design), noise_bound)
    return [n for n in moved if table.cases[n].confirmed or abs(logs[n]) > bound]


def _facets(case: Case) -> Where:
    return _to_facets({**case.params, "workload": workload_of(case)})


def _to_facets(values: Mapping[str, ParamValue]) -> Where:
    """Return the axis values, with a separate entry (a facet) for each option of `variant`."""
    found = dict(values)
    if _VARIANT in found:
        found |= {f"{_VARIANT} {option}": option for option in str(found.pop(_VARIANT)).split(", ")}
    return found


def _to_where(facets: Where) -> Where:
    options = {key: str(value) for key, value in facets.items() if key.startswith(f"{_VARIANT} ")}
    plain = {key: value for key, value in sorted(facets.items()) if key not in options}
    return plain | ({_VARIANT: ", ".join(options.values())} if options else {})


def _shared(facets: Sequence[Where]) -> Where:
    return {k: v for k, v in facets[0].items() if all(each.get(k) == v for each in facets)}
