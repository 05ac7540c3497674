"""`speedstats history check`: finds what needs attention, and records it as alerts."""

import itertools
import time
from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from speedstats.core.text import counted, one_line
from speedstats.history import alerts, queries, wording
from speedstats.history.grouped_changes import StreamReport, examine
from speedstats.history.records import Alert, Stream
from speedstats.plan.config import Config
from speedstats.reports.verdicts import MARKERS
from speedstats.results.records import Case

_LISTED_CASES = 3
AlertGroup = list[tuple[Alert, tuple[Case, ...]]]
"""One cause can have an alert in each configuration. Each alert comes with its cases."""


@dataclass(frozen=True)
class CheckedStream:
    report: StreamReport
    alerts: list[tuple[Alert, tuple[Case, ...]]]
    """These are the alerts that nobody has accepted, each with its cases."""


def check(
    engine: sa.Engine, streams: Sequence[Stream], config: Config, tolerance: float | None = None
) -> list[CheckedStream]:
    checked = []
    for stream in streams:
        with engine.connect() as connection:
            known = alerts.open_alerts(connection, stream)
            report = examine(connection, stream, config, tolerance, known, now_s=time.time())
        paired = zip(alerts.reconcile(engine, report, tolerance), report.findings, strict=True)
        pending = [(alert, cases) for alert, (_, cases) in paired if not alert.is_accepted]
        checked.append(CheckedStream(report, pending))
    return checked


def check_new_runs(engine: sa.Engine, config: Config) -> None:
    with engine.connect() as connection:
        streams = [s for s in queries.streams(connection) if s.last_added != s.last_checked]
    for stream in streams:
        check(engine, [stream], config, stream.tolerance)


def group_by_cause(checked: Sequence[CheckedStream]) -> dict[str, AlertGroup]:
    """Group the alerts of all streams. Each group is named after its oldest alert."""
    causes: dict[str, AlertGroup] = {}
    found = (each for stream in checked for each in stream.alerts)
    for alert, cases in sorted(found, key=lambda each: each[0].id):
        alike = (name for name, cause in causes.items() if _has_same_cause(cause[0][0], alert))
        causes.setdefault(next(alike, f"alert {alert.id}"), []).append((alert, cases))
    return causes


def _has_same_cause(first: Alert, other: Alert) -> bool:
    """Alerts of one kind in two configurations share a cause if their ranges of runs overlap."""
    kinds = {(a.branch, a.finding.trouble, a.finding.signature) for a in (first, other)}
    if len(kinds) > 1 or first.configuration == other.configuration:
        return False
    goods = [a.finding.good for a in (first, other) if a.finding.good]
    bads = [a.finding.bad for a in (first, other) if a.finding.bad]
    # The runs of one night are hours apart, so equal commits count as the same time.
    is_apart = any(g.at >= b.at or (g.sha and g.sha == b.sha) for g in goods for b in bads)
    return first.finding.trouble == "unbuilt" or not is_apart


def summary(checked: Sequence[CheckedStream]) -> str:
    lines, found = [], [alert for each in checked for alert, _ in each.alerts]
    for alert in found:
        finding, marker = alert.finding, MARKERS[wording.tone(alert.finding)]
        sized = (
            ": ".join(filter(None, [n, wording.case_change(finding, n)])) for n in finding.cases
        )
        details = [wording.span(finding), wording.compare_url(finding)]
        if len(finding.cases) > 1 or finding.levels:
            details += [*map(one_line, itertools.islice(sized, _LISTED_CASES))]
        if len(finding.cases) > _LISTED_CASES:
            details.append(f"and {len(finding.cases) - _LISTED_CASES} more")
        lines.append(
            f"{marker} Alert {alert.id}, {one_line(alert.place)}: {wording.title(finding)}"
        )
        lines += [f"   {text}" for text in details if text]
    total = f"Checked {sum(len(each.report.cases) for each in checked)} series"
    if not found:
        return f"{total}: nothing needs attention.\n"
    advice = "If a change is intended, run history accept with its number."
    return "\n".join(lines) + f"\n\n{total}: {counted(len(found), 'alert')}. {advice}\n"
