"""The first page: open alerts, and each stream's latest run."""

import time
from typing import Any, get_args

import sqlalchemy as sa

from speedstats.history import alerts, grouped_changes, queries, wording
from speedstats.history.records import Finding, Stream, Trouble

_MOST_ITEMS = 100
_RECENT_RUNS = 200


def facts(connection: sa.Connection) -> dict[str, Any]:
    streams, latest = queries.streams(connection), []
    by_name = {(stream.branch, stream.configuration): stream for stream in streams}
    stored = [(by_name[a.branch, a.configuration], a) for a in alerts.open_alerts(connection)]
    found = [(s, a.finding, a.id) for s, a in stored if not a.is_accepted and a.finding.bad]
    for stream in streams:
        runs = queries.runs_of(connection, stream.id, _RECENT_RUNS)
        latest.append((stream, runs[-1], wording.run_name(runs[-1])))
        # Nothing is added when a run is overdue, so no check may have seen that yet.
        if late := grouped_changes.late(runs, time.time()):
            known = [alert for s, alert in stored if s == stream and alert.finding == late]
            found += [(stream, late, known[0].id if known else 0)] * (
                not any(a.is_accepted for a in known)
            )
    found.sort(key=lambda each: (get_args(Trouble).index(each[1].trouble), -each[2]))
    return {
        "items": [_item(*each) for each in found[:_MOST_ITEMS]],
        "more": max(len(found) - _MOST_ITEMS, 0),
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
