"""Removes and relabels runs. Their series, alerts and releases then follow."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from speedstats.core.errors import InputError
from speedstats.database import failure_lists
from speedstats.database.engine import write_transaction
from speedstats.database.tables import alerts, documents, points, runs, series, streams
from speedstats.history import adding, queries
from speedstats.history.documents import read_packed, read_result
from speedstats.history.records import Run


def remove(engine: sa.Engine, names: Sequence[str]) -> list[Run]:
    """Remove all the runs, or none if a name is unknown."""
    with write_transaction(engine) as connection:
        found = _named(connection, names)
        for run in found:
            _delete(connection, run)
        _tidy(connection, found)
    return found


def relabel(engine: sa.Engine, names: Sequence[str], **labels: Any) -> list[Run]:
    """Change fields of the runs' placements. Each keeps its key, so links to it keep working."""
    with write_transaction(engine) as connection:
        found = _named(connection, names)
        for run in found:
            result, packed = read_result(connection, run.id), read_packed(connection, run.id)
            row = adding.stored_row(result, replace(run.placement, **labels), run.key)
            _delete(connection, run)
            adding.insert_run(connection, result, row, packed)
        _tidy(connection, found)
        return _named(connection, [run.key for run in found])


def _named(connection: sa.Connection, names: Sequence[str]) -> list[Run]:
    found = {}
    for name in names:
        same = queries.runs_where(connection, (runs.c.key == name) | (runs.c.run_id == name))
        if not (name and len(same) == 1):
            raise InputError(
                f"{name!r} is not the key of one run, so nothing was changed. See history list."
            )
        found[same[0].id] = same[0]
    return [*found.values()]


def _delete(connection: sa.Connection, run: Run) -> None:
    for column in (points.c.run, documents.c.run, runs.c.id):
        connection.execute(column.table.delete().where(column == run.id))


def _tidy(connection: sa.Connection, gone: Sequence[Run]) -> None:
    """Remove the series and streams that are now empty, and have the others checked again."""
    for stream, run in {run.stream: run for run in gone if run.stream}.items():
        failure_lists.fill_in_passes(connection, stream)
        has_points = sa.exists().where(points.c.series == series.c.id)
        connection.execute(series.delete().where(series.c.stream == stream, ~has_points))
        adding.mark_changed(connection, stream)
        if not queries.runs_of(connection, stream, 1):
            connection.execute(streams.delete().where(streams.c.id == stream))
            own = alerts.update().filter_by(branch=run.branch, configuration=run.configuration)
            connection.execute(own, {"is_open": False})
