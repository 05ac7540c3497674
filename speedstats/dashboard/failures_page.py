"""Builds the failures page: a row for each model and error, with new and fixed ones first."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from speedstats.dashboard.paging import Pager
from speedstats.history import queries, readings
from speedstats.history.queries import Point
from speedstats.history.records import Series, Stream
from speedstats.reports.findings import where_text
from speedstats.reports.verdicts import STATUSES
from speedstats.results.records import FAILED_STATUSES, NOT_RUN_STATUSES

_RECENT_S = 7 * 24 * 3600
"""A case that has not been run for this long before its stream's latest run is left out."""
_RUNS = 500
_STATES = {"new": "fail", "fixed": "pass", "still failing": "", "failing": "", "known": ""}
"""This maps each state to its tone, in the order in which they are shown."""
_MAX_ERRORS = 10


class _Row(NamedTuple):
    state: str
    model: str
    error: str


def page_data(connection: sa.Connection, page: int = 1) -> dict[str, Any]:
    streams = queries.streams(connection)
    groups = {stream: _groups(connection, stream) for stream in streams}
    rows = [(stream, row) for stream in streams for row in sorted(groups[stream], key=_order)]
    pager, shown = Pager("failures", len(rows), page), dict[Stream, list[_Row]]()
    for stream, row in rows[pager.rows]:
        shown.setdefault(stream, []).append(row)
    sections = [_section(stream, own, groups[stream]) for stream, own in shown.items()]
    return {"failing": sections, "pager": pager, "has_history": bool(streams)}


def _groups(connection: sa.Connection, stream: Stream) -> dict[_Row, list[tuple[Series, str]]]:
    """Group the failing and the fixed cases. Each comes with the run that shows its error."""
    runs = queries.runs_of(connection, stream.id, _RUNS)
    series = {each.id: each for each in queries.series_of(connection, stream.id)}
    keys = {run.id: run.key for run in runs}
    recent = {run.id for run in runs if run.at >= runs[-1].at - _RECENT_S}
    found: dict[_Row, list[tuple[Series, str]]] = {}
    latest = readings.newest_points(connection, [*series], runs, lambda own: len([*_ran(own)]) == 2)
    for number, own in latest.items():
        now, before, *_ = *_ran(own), None, None
        if now and now.run in recent and (state := _state(now, before)):
            failed = before if before and state == "fixed" else now
            row = _Row(state, series[number].workload, failed.signature or STATUSES[failed.status])
            found.setdefault(row, []).append((series[number], keys[failed.run]))
    return found


def _ran(points: Sequence[Point]) -> Iterator[Point]:
    return (point for point in points if point.status not in NOT_RUN_STATUSES)


def _state(now: Point, before: Point | None) -> str:
    was_failing = before is not None and before.status in FAILED_STATUSES
    if now.status not in FAILED_STATUSES:
        return "fixed" if was_failing and now.status == "ok" else ""
    if now.is_excused:
        return "known"
    return "still failing" if was_failing else "new" if before else "failing"


def _order(row: _Row) -> tuple[int, str, str]:
    return [*_STATES].index(row.state), row.model.casefold(), row.error


def _section(
    stream: Stream, shown: Sequence[_Row], groups: dict[_Row, list[tuple[Series, str]]]
) -> dict[str, Any]:
    states, errors = Counter[str](), Counter[str]()
    for row, cases in groups.items():
        states[row.state] += len(cases)
        errors[row.error] += len(cases) * (row.state != "fixed")
    first, *others = (series.params for cases in groups.values() for series, _ in cases)
    shared = {key for key in first if all(each.get(key) == first[key] for each in others)}
    return {
        "stream": str(stream),
        "tone": "fail" if states["new"] else "unsure" if +errors else "pass",
        "counts": ", ".join(f"{states[state]:,} {state}" for state in _STATES if states[state]),
        "errors": (+errors).most_common(_MAX_ERRORS),
        "rows": [
            {
                **row._asdict(),
                "tone": _STATES[row.state],
                "cases": [_link(*each, shared) for each in groups[row]],
            }
            for row in shown
        ],
    }


def _link(series: Series, run: str, shared: set[str]) -> tuple[str, str, str]:
    """Name a case by the settings that not all the failures share."""
    own = {key: value for key, value in series.params.items() if key not in shared}
    return where_text(own) or series.name, run, series.name
