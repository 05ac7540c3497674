"""Builds the first page, which shows the open alerts and the latest run of each stream."""

import time
from typing import Any, get_args

import sqlalchemy as sa

from speedstats.history import alerts, queries, wording
from speedstats.history.grouped_changes import SCHEDULE_RUNS, overdue_run
from speedstats.history.records import Finding, FindingKind, Stream

_MAX_ITEMS = 100


def page_data(connection: sa.Connection) -> dict[str, Any]:
    streams, latest, found = queries.streams(connection), [], []
    for stream in streams:
        stored = alerts.open_alerts(connection, stream)
        found += [(stream, a.finding, a.id) for a in stored if a.finding.bad and not a.is_accepted]
        runs = queries.runs_of(connection, stream.id, SCHEDULE_RUNS)
        latest.append((stream, runs[-1], wording.run_name(runs[-1])))
        # The service checks only when a run is added, so an overdue run may have no alert yet.
        if late := overdue_run(runs, time.time()):
            known = [alert for alert in stored if alert.finding == late]
            if not any(alert.is_accepted for alert in known):
                found.append((stream, late, known[0].id if known else 0))
    found.sort(key=lambda each: (get_args(FindingKind).index(each[1].trouble), -each[2]))
    return {
        "items": [_item(*each) for each in found[:_MAX_ITEMS]],
        "more": max(len(found) - _MAX_ITEMS, 0),
        "streams": latest,
        "unchecked": any(stream.last_checked != stream.last_added for stream in streams),
    }


def _item(stream: Stream, finding: Finding, number: int) -> dict[str, Any]:
    good, bad = finding.good, finding.bad
    return {
        "tone": wording.tone(finding),
        "title": wording.title(finding),
        "span": wording.span(finding),
        "stream": str(stream),
        "number": number,
        "links": {
            "Charts": finding.cases and f"trends.html?stream={stream.id}&alert={number}",
            "First bad run": bad and f"runs/{bad.key}.html",
            "Last good run": good and f"runs/{good.key}.html",
            "Commits between them": wording.compare_url(finding),
        },
    }
