"""Builds the page that compares two runs, commits, versions or dates."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

import sqlalchemy as sa

from speedstats.core.errors import InputError
from speedstats.dashboard.paging import Pager
from speedstats.history import comparing, lookup, queries, wording
from speedstats.history.comparing import Row, Value
from speedstats.reports.quantities import speed_text
from speedstats.reports.verdicts import STATUSES


def page_data(connection: sa.Connection, page: int, query: Mapping[str, str]) -> dict[str, Any]:
    asked = {name: query.get(name, "").strip() for name in ("from", "to", "stream")}
    streams = queries.streams(connection)
    data: dict[str, Any] = {"asked": asked, "streams": streams}
    if not (asked["from"] and asked["to"]):
        return data
    stream = next((each for each in streams if str(each.id) == asked["stream"]), None)
    try:
        sides = [lookup.runs_named(connection, asked[name], stream) for name in ("from", "to")]
        found = comparing.compare(connection, *sides)
    except InputError as error:
        return data | {"problem": str(error)}
    pager = Pager("compare", len(found.rows), page, urlencode(asked))
    return data | {
        "sides": [(own[-1].key, f"{own[-1].place} · {wording.run_name(own[-1])}") for own in sides],
        "tone": found.tone,
        "sentences": found.sentences,
        "rows": [*map(_row, found.rows[pager.rows])],
        "pager": pager,
    }


def _row(row: Row) -> dict[str, Any]:
    cell, side = row.cell, row.after or row.before
    speed, change = cell.speed, ""
    if speed and side:
        change = wording.change_text(speed.estimate, side.segment.measure)
    return {
        "name": row.name,
        "values": [_value(each) for each in (row.before, row.after)],
        "change": change,
        "speed": speed_text(speed) if speed else "",
        "marker": cell.marker,
        "word": cell.word,
    }


def _value(value: Value | None) -> tuple[str, str]:
    if not value:
        return "–", ""
    point, segment = value.point, value.segment
    text = point.signature or ("passes" if point.status == "ok" else STATUSES[point.status])
    if point.level is not None:
        text = wording.value_text(segment.value_of(point.level), segment.unit)
    return text, value.run
