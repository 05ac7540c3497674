"""Examines every series of a stream, and groups the changes into one finding for each cause."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import mode

import sqlalchemy as sa

from speedstats.causes.changes import distinctive_values
from speedstats.history import overdue, queries
from speedstats.history.records import Alert, Finding, Run, Stream
from speedstats.history.series_changes import SeriesAnalyzer, SeriesChange
from speedstats.history.suite_means import SuiteIndex, SuiteMeans
from speedstats.plan.config import Config
from speedstats.plan.regating import mute_applier
from speedstats.results.records import Case
from speedstats.results.signatures import signature

MAX_OFFSET_RUNS = 2
"""Noise can make a small step appear up to this many runs away from where it happened."""
_SMALL_STEP = 0.1
SCHEDULE_RUNS = 200
"""A stream's schedule is learned from this many of its latest runs."""


@dataclass(frozen=True, kw_only=True)
class StreamReport:
    stream: Stream
    last: Run
    tolerance: float
    findings: tuple[tuple[Finding, tuple[Case, ...]], ...]
    """Each finding comes with its cases, which compare the level before with the level after."""
    cases: tuple[Case, ...]
    """Each series that is still run has one case here, with its current state."""
    run_times_s: tuple[float, ...]
    suite_means: SuiteMeans


def examine(
    connection: sa.Connection,
    stream: Stream,
    config: Config,
    tolerance: float | None,
    alerts: Sequence[Alert],
    now_s: float,
) -> StreamReport:
    runs = queries.runs_of(connection, stream.id)
    tolerance = tolerance or runs[-1].tolerance
    segments, excuse = queries.segments(connection), mute_applier(config)
    analyzer, suite = SeriesAnalyzer(runs, segments, tolerance), SuiteIndex(runs, segments)
    cases, changes = list[Case](), list[SeriesChange]()
    series = {each.id: each for each in queries.series_of(connection, stream.id)}
    for number, points in queries.points_by_series(connection, [*series], (r.id for r in runs)):
        current, found = analyzer.analyze(series[number], points)
        suite.add(points, is_current=current is not None)
        if current:
            cases.append(current)
        changes += (replace(change, case=excuse(change.case)) for change in found)
    changes = [each for each in changes if not each.case.mute and each.case.failure != "known"]
    of_runs = [(each, ()) for each in (_build_failure(runs), overdue_run(runs, now_s)) if each]
    causes = _by_cause(changes, alerts, tolerance)
    return StreamReport(
        stream=stream,
        last=runs[-1],
        tolerance=tolerance,
        findings=(*of_runs, *(_finding(own, runs, cases) for own in causes)),
        cases=tuple(cases),
        run_times_s=tuple(run.at for run in runs),
        suite_means=suite.means(),
    )


def overdue_run(runs: Sequence[Run], now_s: float) -> Finding | None:
    due_s = overdue.due_s([run.at for run in runs[-SCHEDULE_RUNS:]])
    is_late = due_s is not None and now_s > due_s
    return Finding(trouble="late", good=runs[-1].ref, bad=None) if is_late else None


def _build_failure(runs: Sequence[Run]) -> Finding | None:
    first = len(runs)
    while first and runs[first - 1].fault:
        first -= 1
    if first == len(runs):
        return None
    good, text = runs[first - 1].ref if first else None, signature(runs[-1].fault)
    return Finding(trouble="unbuilt", good=good, bad=runs[first].ref, signature=text)


def _by_cause(
    changes: list[SeriesChange], alerts: Sequence[Alert], tolerance: float
) -> list[list[SeriesChange]]:
    """Group the changes. Accepted cases get their own groups, so that they hide no new case."""
    accepted = [(each.finding, each.acceptance) for each in alerts if each.acceptance]
    groups: dict[object, list[list[SeriesChange]]] = {}
    for change in sorted(changes, key=lambda each: (each.bad, -each.good)):
        covering = tuple(
            finding.is_of_kind(change.trouble)
            and acceptance.covers(change.case.id, _speed(change.case), tolerance)
            for finding, acceptance in accepted
        )
        key = change.trouble, _signature(change.case), covering
        alike = groups.setdefault(key, [])
        # A drift's ends move as points arrive, which must not split an alert that was accepted.
        # A later drift of a case that the alert already holds was not accepted with it.
        is_accepted_drift = change.trouble == "drift" and any(covering)
        same = (
            each
            for each in alike[-3:]
            if _has_same_cause(each[0], change)
            or (is_accepted_drift and all(other.case.id != change.case.id for other in each))
        )
        if group := next(same, None):
            group.append(change)
        else:
            alike.append([change])
    return [group for alike in groups.values() for group in alike]


def _has_same_cause(first: SeriesChange, later: SeriesChange) -> bool:
    """Changes share a cause if they overlap in time, or are small, similar and close together."""
    if later.good < first.bad:
        return True
    small, large = sorted(-math.log(_speed(each.case) or 1) for each in (first, later))
    is_near = later.bad - first.bad <= MAX_OFFSET_RUNS
    return is_near and 0 < small < _SMALL_STEP and large < 2 * small


def _finding(
    changes: Sequence[SeriesChange], runs: Sequence[Run], all_cases: Sequence[Case]
) -> tuple[Finding, tuple[Case, ...]]:
    good, bad = mode((each.good, each.bad) for each in changes)
    cases = sorted((each.case for each in changes), key=lambda case: (_speed(case) or 1, case.id))
    finding = Finding(
        trouble=changes[0].trouble,
        good=runs[good].ref if good >= 0 else None,
        bad=runs[bad].ref,
        signature=_signature(changes[0].case),
        where=distinctive_values(cases, all_cases) if len(cases) > 1 else {},
        cases={case.id: _speed(case) for case in cases},
        levels={each.case.id: each.levels for each in changes if each.levels},
    )
    return finding, tuple(cases)


def _signature(case: Case) -> str:
    return case.candidate.fault.signature if case.candidate.fault else ""


def _speed(case: Case) -> float | None:
    return case.relative_speed.estimate if case.relative_speed else None
