"""Builds the list of runs, which can be searched."""

from typing import Any
from urllib.parse import urlencode

import sqlalchemy as sa

from speedstats.dashboard.paging import PER_PAGE, Pager
from speedstats.database.tables import runs
from speedstats.history import alerts, lookup, queries, wording
from speedstats.history.records import Alert, Run


def page_data(connection: sa.Connection, page: int, search: str) -> dict[str, Any]:
    conditions = [lookup.matching(connection, word) for word in search.split()]
    total = queries.count(connection, runs, *conditions)
    pager = Pager("runs", total, page, urlencode({"q": search}) if search else "")
    found = queries.runs_where(connection, *conditions, limit=PER_PAGE, skip=pager.rows.start)
    began = alerts.starting_at(connection, {run.key for run in found})
    rows = [_row(run, began.get(run.key, [])) for run in reversed(found)]
    return {"runs": rows, "pager": pager, "search": search}


def _row(run: Run, began: list[Alert]) -> dict[str, Any]:
    findings = [alert.finding for alert in began if alert.is_open and not alert.is_accepted]
    return {
        "key": run.key,
        "name": wording.run_name(run),
        "time": wording.minute(run.at).partition(" ")[2],
        "place": run.place,
        "tone": wording.tone(findings[0]) if findings else run.tone,
        "outcome": " ".join(f"{wording.title(each)}." for each in findings) or run.headline,
    }
