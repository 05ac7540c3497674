"""Formats runs and series as plain tables, for `history list` and `history show`."""

from collections.abc import Sequence

import sqlalchemy as sa
from tabulate import tabulate

from speedstats.core.errors import InputError
from speedstats.core.text import listed, one_line
from speedstats.database import tables
from speedstats.history import queries, wording
from speedstats.history.charts import chart
from speedstats.history.records import Stream
from speedstats.reports.verdicts import MARKERS

_MAX_SERIES = 10


def chosen_streams(
    connection: sa.Connection, branch: str | None, configuration: str | None
) -> list[Stream]:
    streams = queries.streams(connection)
    if not streams:
        raise InputError("The history has no runs of any branch. Add one with history add.")
    found = [
        s
        for s in streams
        if branch in (None, s.branch) and configuration in (None, s.configuration)
    ]
    if not found:
        known = listed([f"“{stream}”" for stream in streams], 20)
        raise InputError(f"No branch and configuration match. The history has {known}.")
    return found


def runs_text(connection: sa.Connection, limit: int, **wanted: str | None) -> str:
    conditions = [tables.runs.c[key] == value for key, value in wanted.items() if value is not None]
    rows = []
    for run in queries.runs_where(connection, *conditions, limit=limit):
        outcome = f"{MARKERS[run.tone]} {one_line(run.headline)}"
        rows.append((run.key, one_line(run.place), wording.run_name(run), outcome))
    titles = ("run", "of", "commit and date", "outcome")
    return _table(rows, titles) if rows else "There are no runs.\n"


def series_text(connection: sa.Connection, streams: Sequence[Stream], text: str, limit: int) -> str:
    """Show the series with that name or, if there is none, those whose names contain the text."""
    every = [(s, each) for s in streams for each in queries.series_of(connection, s.id)]
    found = [p for p in every if p[1].name == text] or [p for p in every if text in p[1].name]
    if not found:
        raise InputError(f"No run key or case name matches {text[:200]!r}. See history list.")
    parts = []
    for stream, series in found[:_MAX_SERIES]:
        data = chart(connection, series.id) or {}
        marks = {number: words for number, _, words in data["marks"]}
        changes = (marks.get(number, "") for number in range(len(data["runs"])))
        rows = list(zip(data["runs"], data["names"], data["texts"], changes, strict=True))
        titles = ("run", "commit and date", data["label"], "")
        parts.append(f"{one_line(f'{series.name} ({stream})')}\n{_table(rows[-limit:], titles)}")
    if more := len(found[_MAX_SERIES:]):
        parts.append(f"{more} more series match. Give more of the name.\n")
    return "\n".join(parts)


def _table(rows: Sequence[Sequence[str]], titles: Sequence[str]) -> str:
    return tabulate(rows, titles, "plain", disable_numparse=True) + "\n"
