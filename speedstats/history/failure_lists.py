"""A table that lists only failures says that the cases it leaves out pass, as it does in a diff."""

import sqlalchemy as sa

from speedstats.database.tables import points, runs


def fill_in_passes(connection: sa.Connection, stream: int) -> None:
    """Give each case that any of the stream's lists names a passing point in all the others."""
    lists = sa.select(runs.c.id).where(runs.c.stream == stream, runs.c.is_failure_list)
    in_lists = points.c.run.in_(lists)
    connection.execute(points.delete().where(in_lists, points.c.status == "ok"))
    segment = sa.func.min(points.c.segment).label("segment")
    listed = sa.select(points.c.series, segment).where(in_lists).group_by(points.c.series)
    named, each = listed.subquery(), lists.subquery()
    is_there = sa.exists().where(points.c.series == named.c.series, points.c.run == each.c.id)
    passes = sa.select(named.c.series, each.c.id, sa.literal("ok"), sa.false(), named.c.segment)
    passes = passes.join_from(named, each, sa.true()).where(~is_there)
    columns = ["series", "run", "status", "is_excused", "segment"]
    connection.execute(points.insert().from_select(columns, passes))
