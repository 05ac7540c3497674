"""Gathering the signs in one stream's series, into one finding for each cause."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import sqlalchemy as sa

from speedstats.causes.changes import distinctive_values
from speedstats.history import overdue, queries
from speedstats.history.records import Finding, Mark, Run, Stream
from speedstats.history.series_changes import Reader, Sign
from speedstats.results.records import Case
from speedstats.results.signatures import signature

NEIGHBOURS = 2
"""Noise can put a small step this many runs from where it was."""
_SMALL_STEP = 0.1
Excuse = Callable[[Case], Case]
"""Gives a case its mute or known failure."""


@dataclass(frozen=True, kw_only=True)
class Report:
    stream: Stream
    last: Run
    tolerance: float
    findings: tuple[tuple[Finding, tuple[Case, ...]], ...]
    """Each with its cases, before against after."""
    cases: tuple[Case, ...]
    """Every series as it stands now."""
    times_s: tuple[float, ...]
    """Of the runs."""


def examine(
    connection: sa.Connection,
    stream: Stream,
    *,
    tolerance: float | None,
    excuse: Excuse,
    accepted: Sequence[Finding],
    now_s: float,
) -> Report:
    runs = queries.runs_of(connection, stream.id)
    tolerance = tolerance or runs[-1].tolerance
    reader = Reader(runs, queries.segments(connection), tolerance)
    cases, signs = list[Case](), list[Sign]()
    every = queries.series_of(connection, stream.id)
    for series, points in queries.points_by_series(connection, every, runs):
        now, own = reader.read(series, points)
        cases += filter(None, [now])
        signs += (replace(sign, case=excuse(sign.case)) for sign in own)
    signs = [sign for sign in signs if not sign.case.mute and sign.case.failure != "known"]
    of_runs = [(each, ()) for each in filter(None, (_unbuilt(runs), late(runs, now_s)))]
    return Report(
        stream=stream,
        last=runs[-1],
        tolerance=tolerance,
        findings=(*of_runs, *(_finding(own, runs, cases) for own in _by_cause(signs, accepted))),
        cases=tuple(cases),
        times_s=tuple(run.at for run in runs),
    )


def late(runs: Sequence[Run], now_s: float) -> Finding | None:
    due_s = overdue.due_s([run.at for run in runs[-200:]])
    is_late = due_s is not None and now_s > due_s
    return Finding(trouble="late", good=Mark.of(runs[-1]), bad=None) if is_late else None


def _unbuilt(runs: Sequence[Run]) -> Finding | None:
    first = len(runs)
    while first and runs[first - 1].fault:
        first -= 1
    if first == len(runs):
        return None
    good = Mark.of(runs[first - 1]) if first else None
    text = signature(runs[-1].fault)
    return Finding(trouble="unbuilt", good=good, bad=Mark.of(runs[first]), signature=text)


def _by_cause(signs: Sequence[Sign], accepted: Sequence[Finding]) -> list[list[Sign]]:
    """Cases that were accepted stay apart, so that no other hides among them."""
    known = {(each.trouble, name) for each in accepted for name in each.cases}
    groups: dict[object, list[list[Sign]]] = {}
    for sign in sorted(signs, key=lambda each: (each.bad, -each.good)):
        key = sign.trouble, _signature(sign), (sign.trouble, sign.case.id) in known
        alike = groups.setdefault(key, [])
        if own := next((each for each in alike[-3:] if _has_one_cause(each[0], sign)), None):
            own.append(sign)
        else:
            alike.append([sign])
    return [own for alike in groups.values() for own in alike]


def _has_one_cause(first: Sign, later: Sign) -> bool:
    if first.trouble == "drift" or later.good < first.bad:
        return True
    least, most = sorted(-math.log(_speed(each.case) or 1) for each in (first, later))
    return later.bad - first.bad <= NEIGHBOURS and 0 < least < _SMALL_STEP and most < 2 * least


def _finding(
    signs: Sequence[Sign], runs: Sequence[Run], every: Sequence[Case]
) -> tuple[Finding, tuple[Case, ...]]:
    (good, bad), _ = Counter((sign.good, sign.bad) for sign in signs).most_common(1)[0]
    cases = sorted((sign.case for sign in signs), key=lambda case: (_speed(case) or 1, case.id))
    finding = Finding(
        trouble=signs[0].trouble,
        good=Mark.of(runs[good]) if good >= 0 else None,
        bad=Mark.of(runs[bad]),
        signature=_signature(signs[0]),
        where=distinctive_values(cases, every) if len(cases) > 1 else {},
        cases={case.id: _speed(case) for case in cases},
    )
    return finding, tuple(cases)


def _signature(sign: Sign) -> str:
    return sign.case.candidate.fault.signature if sign.case.candidate.fault else ""


def _speed(case: Case) -> float | None:
    return case.relative_speed.estimate if case.relative_speed else None
