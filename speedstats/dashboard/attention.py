"""Builds the first page, which shows the open alerts and the latest run of each stream."""

import time
from typing import Any, get_args

import sqlalchemy as sa

from speedstats.dashboard import alert_pages
from speedstats.history import alerts, queries, wording
from speedstats.history.grouped_changes import SCHEDULE_RUNS, overdue_run
from speedstats.history.records import Alert, Finding, FindingKind, Stream

_MAX_ITEMS = 100


def page_data(connection: sa.Connection) -> dict[str, Any]:
    streams, latest, found = queries.streams(connection), [], list[tuple[Alert, Stream]]()
    for stream in streams:
        stored = alerts.open_alerts(connection, stream)
        runs = queries.runs_of(connection, stream.id, SCHEDULE_RUNS)
        latest.append((stream, runs[-1], wording.run_name(runs[-1])))
        own = [alert for alert in stored if alert.finding.bad]
        # The service checks only when a run is added, so an overdue run may have no alert yet.
        if late := overdue_run(runs, time.time()):
            own.append(next((a for a in stored if a.finding == late), _unstored(late, stream)))
        found += [(alert, stream) for alert in own if not alert.is_accepted]
    found.sort(key=lambda each: (get_args(FindingKind).index(each[0].finding.trouble), -each[0].id))
    return {
        "items": [alert_pages.summary(connection, *each) for each in found[:_MAX_ITEMS]],
        "more": max(len(found) - _MAX_ITEMS, 0),
        "accepted": alert_pages.accepted_pager(connection).total,
        "streams": latest,
        "unchecked": any(stream.last_checked != stream.last_added for stream in streams),
    }


def _unstored(finding: Finding, stream: Stream) -> Alert:
    return Alert(
        id=0,
        branch=stream.branch,
        configuration=stream.configuration,
        is_open=True,
        is_notified=False,
        finding=finding,
        acceptance=None,
    )
