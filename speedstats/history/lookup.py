"""Finding the runs that a key, a commit or a date stands for, so that `diff` can compare them."""

from dataclasses import replace
from datetime import datetime

import sqlalchemy as sa

from speedstats.core.dates import parse_date
from speedstats.core.errors import InputError
from speedstats.core.text import listed
from speedstats.database.tables import runs
from speedstats.history import documents, queries
from speedstats.history.records import Run
from speedstats.results.records import Result, Side

_DAY_S = 24 * 3600


def results_for(connection: sa.Connection, name: str, **wanted: str | None) -> list[Result]:
    """Return the results of one commit in one stream. Several are repeats of each other."""
    conditions = [runs.c[key] == value for key, value in wanted.items() if value is not None]
    if run := queries.find_run(connection, name):
        found = [run]
    elif "-" in name:
        start = datetime.fromisoformat(parse_date(name)).timestamp()
        is_that_day = sa.and_(runs.c.at >= start, runs.c.at < start + _DAY_S, runs.c.pull.is_(None))
        found = queries.runs_where(connection, is_that_day, *conditions)
    else:
        found = queries.runs_where(connection, runs.c.sha.startswith(name.lower()), *conditions)
    if not found:
        raise InputError(f"{name} is not a file, nor a run in the history. See history list.")
    if len({(run.branch, run.configuration, run.sha) for run in found}) > 1:
        choices = listed([f"{run.key} ({run.place})" for run in found], 10)
        raise InputError(
            f"{name} fits runs of several commits, branches or configurations: {choices}. "
            "Give one's key, or add --branch or --configuration."
        )
    return [_result_of(connection, run) for run in found]


def _result_of(connection: sa.Connection, run: Run) -> Result:
    result = documents.read_result(connection, run.id)
    side = result.candidate or Side(target=run.key)
    origin = f"run {run.key} of the history, {run.place}"
    return replace(result, candidate=replace(side, origin=origin, commit=run.sha or side.commit))
