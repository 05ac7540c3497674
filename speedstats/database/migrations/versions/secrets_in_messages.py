"""Masks secrets in the rows that were derived from results before results were redacted.

The results themselves stay as they are, and are redacted whenever they are read.
"""

import zlib
from collections.abc import Iterable

import msgspec
import sqlalchemy as sa
from alembic import op

from speedstats.core.digests import digest
from speedstats.core.redaction import Mask
from speedstats.results.masked_quotes import changed_quotes, masked_json, quote_masker
from speedstats.results.records import Result
from speedstats.results.redacting import redacted

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    connection = op.get_bind()
    changes: dict[str, str] = {}
    metrics: set[str] = set()
    documents = _table("documents", "run", "digest", "content")
    for run in connection.scalars(sa.select(documents.c.run)).all():
        row = connection.execute(sa.select(documents).where(documents.c.run == run)).one()
        result = msgspec.json.decode(zlib.decompress(row.content), type=Result)
        metrics.update(case.metric.name for case in result.cases)
        if own := changed_quotes(result, redacted(result)):
            changes |= own
            summary = masked_json(zlib.decompress(row.digest).decode(), quote_masker(own))
            update = documents.update().where(documents.c.run == run)
            connection.execute(update.values(digest=zlib.compress(summary.encode())))
    mask = quote_masker(changes)
    _rekey(connection, mask, metrics)
    _change(connection, lambda text: masked_json(text, mask), "alerts.finding", "series.params")
    _change(connection, mask, "jobs.note", "runs.fault", "runs.headline", "points.signature")
    _change(connection, mask, "segments.description", "series.name", "series.workload")


def _table(name: str, *columns: str) -> sa.TableClause:
    return sa.table(name, *map(sa.column, columns))


def _change(connection: sa.Connection, mask: Mask, *columns: str) -> None:
    for table in (_table(*each.split(".")) for each in columns):
        (column,) = table.c
        for text in connection.scalars(sa.select(column).distinct()).all():
            if text and (new := mask(text)) != text:
                connection.execute(table.update().where(column == text).values({column: new}))


def _rekey(connection: sa.Connection, mask: Mask, metrics: Iterable[str]) -> None:
    """Give series and segments the keys of their masked names, so that new runs continue them."""
    series = _table("series", "id", "key", "stream", "name")
    segments = _table("segments", "id", "key", "description", "unit", "better")

    def move(table: sa.TableClause, old: str, new: str) -> None:
        if old != new and not connection.scalar(sa.select(table.c.id).where(table.c.key == new)):
            connection.execute(table.update().where(table.c.key == old).values(key=new))

    for row in connection.execute(sa.select(series).order_by(series.c.id.desc())).all():
        move(series, digest(row.stream, row.name), digest(row.stream, mask(row.name)))
    for row in connection.execute(sa.select(segments).order_by(segments.c.id.desc())).all():
        for rest in ((row.unit, row.better, metric) for metric in metrics):
            move(segments, digest(row.description, *rest), digest(mask(row.description), *rest))
