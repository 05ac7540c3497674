"""The history's runs and series as plain tables."""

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

_MOST_SERIES = 10


def chosen_streams(
    connection: sa.Connection, branch: str | None, configuration: str | None
) -> list[Stream]:
    every = queries.streams(connection)
    found = [
        s for s in every if branch in (None, s.branch) and configuration in (None, s.configuration)
    ]
    if not found:
        known = listed([f"“{stream}”" for stream in every], 20)
        raise InputError(
            f"No branch and configuration match. The history has {known}."
            if every
            else "The history has no run of a branch. Add one with history add."
        )
    return found


def runs_text(connection: sa.Connection, most: int, **wanted: str | None) -> str:
    conditions = [tables.runs.c[key] == value for key, value in wanted.items() if value is not None]
    rows = [
        (
            run.key,
            one_line(run.place),
            wording.run_name(run),
            f"{MARKERS[run.tone]} {one_line(run.headline)}",
        )
        for run in queries.runs_where(connection, *conditions, most=most)
    ]
    return (
        _table(rows, ("run", "of", "commit and date", "outcome")) if rows else "There is no run.\n"
    )


def series_text(connection: sa.Connection, streams: Sequence[Stream], text: str, most: int) -> str:
    every = [(s, each) for s in streams for each in queries.series_of(connection, s.id)]
    found = [p for p in every if p[1].name == text] or [p for p in every if text in p[1].name]
    if not found:
        raise InputError(
            f"No run has the key {text[:200]!r}, and no case's name holds it. See history list."
        )
    parts = []
    for stream, series in found[:_MOST_SERIES]:
        data = chart(connection, series.id) or {}
        marks = {number: words for number, _, words in data["marks"]}
        changes = (marks.get(number, "") for number in range(len(data["runs"])))
        rows = list(zip(data["runs"], data["names"], data["texts"], changes, strict=True))
        titles = ("run", "commit and date", data["label"], "")
        parts.append(f"{one_line(f'{series.name} ({stream})')}\n{_table(rows[-most:], titles)}")
    if more := len(found[_MOST_SERIES:]):
        parts.append(f"{more} more series match. Give more of the name.\n")
    return "\n".join(parts)


def _table(rows: Sequence[Sequence[str]], titles: Sequence[str]) -> str:
    return tabulate(rows, titles, "plain", disable_numparse=True) + "\n"
