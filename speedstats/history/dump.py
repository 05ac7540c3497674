"""Dumps the database as JSON Lines, and restores a dump into SQLite or PostgreSQL.

A dump holds results and not the rows derived from them, so it stays valid when the tables change.
"""

import base64
import gzip
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
import sqlalchemy as sa

from speedstats.core import decoding
from speedstats.core.errors import InputError
from speedstats.database.engine import write_transaction
from speedstats.database.tables import alerts, jobs, runs
from speedstats.history import adding, documents, queries
from speedstats.history.records import Placement
from speedstats.results import store
from speedstats.results.masked_quotes import changed_quotes, masked_json, quote_masker
from speedstats.results.redacting import redacted

DUMP_VERSION = 1
FILE_NAME = "speedstats-dump.jsonl.gz"
_BAD_RECORD = (KeyError, TypeError, ValueError, msgspec.MsgspecError, sa.exc.StatementError)


def write_dump(connection: sa.Connection, folder: Path) -> None:
    with gzip.open(folder / FILE_NAME, "wb", compresslevel=6) as file:

        def write(**record: Any) -> None:
            file.write(msgspec.json.encode(record) + b"\n")

        write(dump_version=DUMP_VERSION)
        for run in sorted(queries.runs_where(connection), key=lambda run: run.id):
            result = documents.read_result(connection, run.id)
            write(run=run.placement, key=run.key, at=run.at, result=result)
        for table in (alerts, jobs):
            for row in connection.execute(sa.select(table).order_by(table.c.id)).mappings():
                write(table=str(table.name), row={str(k): v for k, v in row.items() if k != "id"})
        write(end=True)


def restore(engine: sa.Engine, path: Path) -> int:
    """Restore the dump in one transaction, and return the number of runs."""
    with write_transaction(engine) as connection:
        if any(connection.scalar(sa.select(t.c.id).limit(1)) for t in (runs, alerts, jobs)):
            raise InputError("The database is not empty. Give --db a new one.")
        try:
            quotes: dict[str, str] = {}
            return sum(_restore(connection, record, path, quotes) for record in _records(path))
        except sa.exc.OperationalError:
            raise  # The database failed, so the dump is not to blame.
        except _BAD_RECORD as error:
            raise _damaged(path, type(error).__name__) from error


def _records(path: Path) -> Iterator[dict[str, Any]]:
    try:
        with gzip.open(path) as file:
            lines = iter(lambda: file.readline(decoding.MAX_BYTES), b"")
            records = (decoding.parse_json(line.decode(), path) for line in lines)
            header: dict[str, Any] = next(records, {})
            if (version := header["dump_version"]) > DUMP_VERSION:
                raise InputError(f"{path} has dump version {version}. Upgrade speedstats.")
            for record in records:
                if "end" in record:
                    return
                yield record
    except (OSError, EOFError, zlib.error) as error:
        raise _damaged(path, getattr(error, "strerror", None) or str(error)) from error
    raise _damaged(path, "it is cut short")


def _restore(
    connection: sa.Connection, record: dict[str, Any], path: Path, quotes: dict[str, str]
) -> bool:
    """Restore one record. `quotes` gathers what was masked in the runs, which alerts may quote."""
    if "run" in record:
        stored = store.unmasked_from_document(record["result"], path)
        result = redacted(stored)
        quotes |= changed_quotes(stored, result)
        placement = msgspec.convert(record["run"], Placement)
        row = adding.stored_row(result, placement, record["key"]) | {"at": record["at"]}
        return adding.insert_run(connection, result, row, documents.pack(result))
    row, mask = record["row"], quote_masker(quotes)
    if "finding" in row:
        row["finding"] = masked_json(row["finding"], mask)
    if row.get("acceptance"):
        row["acceptance"] = masked_json(row["acceptance"], mask)
    if row.get("note"):
        row["note"] = mask(row["note"])
    if row.get("sections"):
        row["sections"] = base64.b64decode(row["sections"])
    connection.execute({"alerts": alerts, "jobs": jobs}[record["table"]].insert(), row)
    return False


def _damaged(path: Path, cause: str) -> InputError:
    return InputError(
        f"{path} is not a complete dump ({cause}), so nothing was restored. "
        f"Give the {FILE_NAME} that history export wrote."
    )
