"""Stores a run's whole result, with a digest so that a page can decode only the cases it shows."""

import zlib
from collections.abc import Sequence
from dataclasses import replace

import msgspec
import sqlalchemy as sa

from speedstats.database.tables import documents
from speedstats.reports.digest import Digest, digest_of
from speedstats.results import store
from speedstats.results.records import Case, Result
from speedstats.results.redacting import redacted


def pack(result: Result) -> dict[str, bytes]:
    content = {"digest": store.encode(digest_of(result)), "content": store.encode(result)}
    return {column: zlib.compress(text, 1) for column, text in content.items()}


def read_packed(connection: sa.Connection, run: int) -> dict[str, bytes]:
    query = sa.select(documents.c.digest, documents.c.content).where(documents.c.run == run)
    return connection.execute(query).one()._asdict()


def _read_text(connection: sa.Connection, run: int) -> bytes:
    return _column(connection, run, "content")


def read_result(connection: sa.Connection, run: int) -> Result:
    return redacted(msgspec.json.decode(_read_text(connection, run), type=Result))


def read_digest(connection: sa.Connection, run: int) -> Digest:
    return msgspec.json.decode(_column(connection, run, "digest"), type=Digest)


def read_part(connection: sa.Connection, run: int, positions: Sequence[int]) -> Result:
    """Return the result with only the cases at those positions, in that order."""
    fields = msgspec.json.decode(_read_text(connection, run), type=dict[str, msgspec.Raw])
    cases = msgspec.json.decode(fields["cases"], type=list[msgspec.Raw])
    head = msgspec.json.decode(msgspec.json.encode(fields | {"cases": []}), type=Result)
    chosen = tuple(msgspec.json.decode(cases[n], type=Case) for n in positions)
    return redacted(replace(head, cases=chosen))


def _column(connection: sa.Connection, run: int, name: str) -> bytes:
    query = sa.select(documents.c[name]).where(documents.c.run == run)
    return zlib.decompress(connection.execute(query).scalar_one())
