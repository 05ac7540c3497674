"""Which of a result's changes stand out from its noise, and what they have in common."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from speedstats.method import intervals, suite_noise
from speedstats.results.records import Case, Cause, Change, Noise, ParamValue, Result

if TYPE_CHECKING:
    from speedstats.causes.shared_axes import Grouping

Where = dict[str, ParamValue]
_LISTS = "variant"
"""This axis may list several options, each of which can be a cause."""
_MIRRORED, _MOST_MIRRORED = 2, 3
_WHOLE_SUITE = 2
"""A suite that moves by this many tolerances, and as many spreads, has changed as a whole."""
_WAYS: tuple[Change, ...] = ("slower", "faster")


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


def explained(result: Result) -> Result:
    """With its causes and, for a diff, its noise and the cases that stand out."""
    # By id, so that the order of the rows decides nothing.
    table = _Table(sorted(result.cases, key=lambda case: case.id))
    changed = {change: table.having(test) for change, test in _CHANGED.items()}
    found, outstanding = None, set[int]()
    if result.kind == "diff":
        found, outstanding = _against_noise(table, changed, result)
    if found and found.is_two_way:
        changed |= {way: [n for n in changed[way] if n in outstanding] for way in _WAYS}
    causes: list[Cause] = []
    for change, own in changed.items():
        # Or all that a slowdown's cause spared would pass for a cause of speed-ups.
        taken = {n for each in causes if each.change == "slower" for n in each.cases}
        causes += table.causes(change, own, taken if change == "faster" else set())
    if result.kind != "diff":
        return replace(result, causes=tuple(causes))
    ids = {table.cases[n].id for n in outstanding} | {n for each in causes for n in each.cases}
    cases = (replace(c, stands_out=c.id in ids) if c.verdict in _WAYS else c for c in result.cases)
    return replace(result, noise=found, causes=tuple(causes), cases=tuple(cases))


def causes_of(result: Result) -> tuple[Cause, ...]:
    """A file that another program wrote may lack them."""
    return result.causes if result.causes or result.noise else explained(result).causes


def changed_cases(result: Result, change: Change) -> list[Case]:
    return list(filter(_CHANGED[change], result.cases))


def shared_values(cases: Sequence[Case]) -> Where:
    facets = [_facets(case) for case in cases]
    return _where(_shared(facets)) if facets else {}


def distinctive_values(cases: Sequence[Case], among: Sequence[Case]) -> Where:
    """Those that the cases share, and that not all the others have too."""
    shared, usual = (
        _shared([_facets(case) for case in each]) for each in (cases, [*cases, *among])
    )
    return _where({key: value for key, value in shared.items() if key not in usual})


def has_values(case: Case, where: Mapping[str, ParamValue]) -> bool:
    return _split(where).items() <= _facets(case).items()


class _Table:
    def __init__(self, cases: Sequence[Case]) -> None:
        self.cases = cases
        self._facets: list[Where] = []
        self._grouping: Grouping | None = None

    def having(self, test: Callable[[Case], bool]) -> list[int]:
        return [number for number, case in enumerate(self.cases) if test(case)]

    def grouping(self) -> "Grouping":
        from speedstats.causes.shared_axes import Grouping  # Most results have no use for NumPy.

        if not self._grouping:
            self._facets = [_facets(case) for case in self.cases]
            self._grouping = Grouping(self._facets)
        return self._grouping

    def causes(self, change: Change, changed: list[int], taken: set[str]) -> list[Cause]:
        eligible = self.having(_ELIGIBLE[change]) if len(changed) > 1 else []
        rivals = [number for number in eligible if self.cases[number].id not in taken]
        if len(changed) >= len(rivals):
            return []
        groups = list(self.grouping().causes(changed, rivals))
        usual = _shared([self._facets[n] for n in eligible]) if groups else {}
        found = []
        for members in groups:
            shared = _shared([self._facets[n] for n in members])
            among = sum(shared.items() <= self._facets[n].items() for n in eligible)
            where = _where({key: value for key, value in shared.items() if key not in usual})
            ids = tuple(self.cases[n].id for n in members)
            found.append(Cause(change=change, where=where, cases=ids, among=among))
        return found


def _against_noise(
    table: _Table, changed: Mapping[Change, list[int]], result: Result
) -> tuple[Noise | None, set[int]]:
    logs = {
        number: math.log(case.relative_speed.estimate)
        for number, case in enumerate(table.cases)
        if case.relative_speed
    }
    found = suite_noise.estimate([*logs.values()], result.settings.confidence)
    ranked = {
        way: sorted(logs.keys() & changed[way], key=lambda n: (-abs(logs[n]), n)) for way in _WAYS
    }
    if not found or found.cases < suite_noise.MANY_CASES:
        return found, {n for own in ranked.values() for n in _among_few(table, own, logs, result)}
    if abs(found.shift) > _WHOLE_SUITE * max(math.log1p(result.settings.tolerance), found.spread):
        return found, {*ranked["slower" if found.shift < 0 else "faster"]}
    outstanding = {
        number
        for own in ranked.values()
        if len(own) > 1
        for number in table.grouping().leading(own, [*logs])
    }
    # A few cases may be far noisier than the rest. Those show on the other side too.
    tails = [[abs(logs[n]) for n in own if n not in outstanding] for own in ranked.values()]
    for own, opposite in zip(ranked.values(), reversed(tails), strict=True):
        mirrored = _MIRRORED * opposite[1] if len(opposite) > 1 else 0
        bound = min(max(found.bound, mirrored), _MOST_MIRRORED * found.bound)
        # A small shift of the whole suite is the machine's.
        outstanding.update(n for n in own if min(abs(logs[n]), abs(logs[n] - found.shift)) > bound)
    counts = (sum(n not in outstanding for n in changed[way]) for way in _WAYS)
    return replace(found, is_two_way=suite_noise.is_two_way(*counts)), outstanding


def _among_few(
    table: _Table, moved: list[int], logs: Mapping[int, float], result: Result
) -> list[int]:
    if not moved:
        return []
    design = intervals.Design(
        cases=len(logs), confidence=result.settings.confidence, fixed_trials=1
    )
    others = [log for number, log in logs.items() if number not in moved]
    bound = min(
        intervals.half_width(0, 1, design),
        suite_noise.bound_beside(others, 2 * design.error_rate(1)),
    )
    return [n for n in moved if table.cases[n].confirmed or abs(logs[n]) > bound]


def _facets(case: Case) -> Where:
    return _split({**case.params, "workload": case.workload or case.id.partition(" ")[0]})


def _split(values: Mapping[str, ParamValue]) -> Where:
    found = dict(values)
    if _LISTS in found:
        found |= {f"{_LISTS} {option}": option for option in str(found.pop(_LISTS)).split(", ")}
    return found


def _where(facets: Where) -> Where:
    options = {key: str(value) for key, value in facets.items() if key.startswith(f"{_LISTS} ")}
    plain = {key: value for key, value in sorted(facets.items()) if key not in options}
    return plain | ({_LISTS: ", ".join(options.values())} if options else {})


def _shared(facets: Sequence[Where]) -> Where:
    return {k: v for k, v in facets[0].items() if all(each.get(k) == v for each in facets)}
