"""Builds an alert's summary, its own page, and the list of accepted alerts."""

import itertools
from typing import Any

import sqlalchemy as sa

from speedstats.dashboard.paging import NoSuchPage, Pager
from speedstats.database import tables
from speedstats.history import alerts, queries, wording
from speedstats.history.records import Alert, Stream

_FIRST_CASES = slice(0, 5)
_IS_ACCEPTED = tables.alerts.c.is_accepted == sa.true()


def summary(
    connection: sa.Connection, alert: Alert, stream: Stream | None, rows: slice = _FIRST_CASES
) -> dict[str, Any]:
    """Describe an alert with the cases in `rows`. Its links are relative to the site's root."""
    finding, given = alert.finding, alert.acceptance
    # A closed alert may name runs that have been removed.
    good, bad = (
        e if e and (alert.is_open or queries.find_run(connection, e.key)) else None
        for e in (finding.good, finding.bad)
    )
    names = [*itertools.islice(finding.cases, rows.start, rows.stop)]
    is_charted = finding.cases and stream and alert.is_open
    return {
        "tone": wording.tone(finding) if alert.is_open and not given else "",
        "title": wording.title(finding),
        "span": wording.span(finding),
        "place": alert.place,
        "number": alert.id,
        "is_open": alert.is_open,
        "accepted": given and {"day": given.at and wording.day(given.at), "reason": given.reason},
        "cases": [{"name": n, "change": wording.case_change(finding, n)} for n in names],
        "run": (run := good if finding.trouble == "vanished" else bad) and run.key,
        "count": len(finding.cases),
        "links": {
            "Charts": is_charted and stream and f"trends.html?stream={stream.id}&alert={alert.id}",
            "First bad run": bad and f"runs/{bad.key}.html",
            "Last good run": good and f"runs/{good.key}.html",
        },
        "commits": wording.compare_url(finding),
    }


def alert_page(connection: sa.Connection, number: int, page: int) -> dict[str, Any]:
    if not (alert := alerts.find_alert(connection, number)):
        raise NoSuchPage
    pager = pager_of(alert, page)
    item = summary(connection, alert, _streams(connection).get(alert.place), pager.rows)
    return {"title": f"Alert {number}", "item": item, "pager": pager}


def pager_of(alert: Alert, page: int = 1) -> Pager:
    return Pager(str(alert.id), len(alert.finding.cases), page)


def accepted_page(connection: sa.Connection, page: int) -> dict[str, Any]:
    pager, streams = accepted_pager(connection, page), _streams(connection)
    found = alerts.alerts_where(connection, _IS_ACCEPTED, page=pager.rows)
    items = [summary(connection, alert, streams.get(alert.place)) for alert in found]
    return {"title": "Accepted alerts", "items": items, "pager": pager}


def accepted_pager(connection: sa.Connection, page: int = 1) -> Pager:
    return Pager("accepted", queries.count(connection, tables.alerts, _IS_ACCEPTED), page)


def _streams(connection: sa.Connection) -> dict[str, Stream]:
    return {str(stream): stream for stream in queries.streams(connection)}
