"""Adds acceptances' details, suites' means, what segments measure, and lists of failures."""

import itertools
import zlib

import msgspec
import sqlalchemy as sa
from alembic import op

from speedstats.database.failure_lists import fill_in_passes
from speedstats.results.measures import measure_of
from speedstats.results.records import Result

revision = "0004"
down_revision = "0003"

_FIRST_POINTS = """
SELECT p.run, p.segment, s.name
FROM (SELECT segment, min(run) AS run FROM points WHERE level IS NOT NULL GROUP BY segment) f
JOIN points p ON p.run = f.run AND p.segment = f.segment JOIN series s ON s.id = p.series
ORDER BY p.run
"""
_FAILING_RUNS = """
SELECT id FROM runs r WHERE stream IS NOT NULL
AND NOT EXISTS (SELECT 1 FROM points WHERE run = r.id AND status = 'ok')
"""


def upgrade() -> None:
    no = sa.false()
    op.add_column("alerts", sa.Column("acceptance", sa.Text))
    op.add_column("streams", sa.Column("suite_means", sa.Text))
    op.add_column(
        "runs", sa.Column("is_failure_list", sa.Boolean, nullable=False, server_default=no)
    )
    op.add_column("segments", sa.Column("measure", sa.Text, nullable=False, server_default="speed"))
    op.drop_column("series", "last_run")
    connection = op.get_bind()
    _find_measures(connection)
    for run in connection.scalars(sa.text(_FAILING_RUNS)).all():
        if any(each.code == "failures_only" for each in _result(connection, run).warnings):
            update = sa.text("UPDATE runs SET is_failure_list = TRUE WHERE id = :run")
            connection.execute(update, {"run": run})
    for stream in connection.scalars(sa.text("SELECT id FROM streams")).all():
        fill_in_passes(connection, stream)
    op.execute("UPDATE streams SET last_checked = 0")


def _find_measures(connection: sa.Connection) -> None:
    update = sa.text("UPDATE segments SET measure = :measure WHERE id = :id")
    rows = connection.execute(sa.text(_FIRST_POINTS)).all()
    for run, own in itertools.groupby(rows, lambda row: row.run):
        cases = {case.id: case for case in _result(connection, run).cases}
        found = {row.segment: measure_of(cases[row.name]) for row in own if row.name in cases}
        for segment, measure in found.items():
            connection.execute(update, {"id": segment, "measure": measure})


def _result(connection: sa.Connection, run: int) -> Result:
    query = sa.text("SELECT content FROM documents WHERE run = :run")
    content = connection.execute(query, {"run": run}).scalar_one()
    return msgspec.json.decode(zlib.decompress(content), type=Result)
