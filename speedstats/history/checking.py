"""Checking the history for what needs attention."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from speedstats.core.text import counted, listed, one_line
from speedstats.history import alerts, grouped_changes, queries, wording
from speedstats.history.grouped_changes import Report
from speedstats.history.records import Alert, Stream, stream_name
from speedstats.plan.config import Config
from speedstats.plan.regating import excuser
from speedstats.reports.verdicts import MARKERS
from speedstats.results.records import Case


@dataclass(frozen=True)
class Checked:
    report: Report
    alerts: Sequence[tuple[Alert, tuple[Case, ...]]]
    """Those that nobody has accepted, with their cases."""


def check(
    engine: sa.Engine, streams: Sequence[Stream], config: Config, tolerance: float | None = None
) -> list[Checked]:
    found = []
    for stream in streams:
        with engine.connect() as connection:
            report = grouped_changes.examine(
                connection,
                stream,
                tolerance=tolerance,
                excuse=excuser(config),
                accepted=alerts.accepted_in(connection, stream),
                now_s=time.time(),
            )
        paired = zip(alerts.reconcile(engine, report, tolerance), report.findings, strict=True)
        found.append(Checked(report, [(a, cases) for a, (_, cases) in paired if not a.is_accepted]))
    return found


def check_new_runs(engine: sa.Engine, config: Config) -> None:
    with engine.connect() as connection:
        streams = [s for s in queries.streams(connection) if s.last_added != s.last_checked]
    for stream in streams:
        check(engine, [stream], config, stream.tolerance)


def summary(checked: Sequence[Checked]) -> str:
    lines, found = [], [alert for each in checked for alert, _ in each.alerts]
    for alert in found:
        finding, place = alert.finding, one_line(stream_name(alert.branch, alert.configuration))
        names = [one_line(name) for name in finding.cases] if len(finding.cases) > 1 else []
        details = [wording.span(finding), wording.compare_url(finding), listed(names, 3)]
        lines.append(
            f"{MARKERS[wording.tone(finding)]} Alert {alert.id}, {place}: {wording.title(finding)}"
        )
        lines += [f"   {text}" for text in details if text]
    series = sum(len(each.report.cases) for each in checked)
    ending = (
        f"{counted(len(found), 'alert')}. If one is meant, history accept takes its number."
        if found
        else "nothing needs attention."
    )
    return "\n".join([*lines, *[""] * bool(lines), f"Checked {series} series: {ending}"]) + "\n"
