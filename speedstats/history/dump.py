"""A full dump of the database as JSON Lines, which restores into an empty one of either kind.

It holds results, not the rows that are derived from them, so it outlives changes to the tables.
"""

import base64
import gzip
import zlib
from collections.abc import Iterator
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

import msgspec
import sqlalchemy as sa

from speedstats.core import decoding
from speedstats.core.errors import InputError
from speedstats.database.engine import writing
from speedstats.database.tables import alerts, jobs, runs
from speedstats.history import adding, documents, queries
from speedstats.history.records import Placement, Run
from speedstats.results import store

DUMP_VERSION = 1
FILE_NAME = "speedstats-dump.jsonl.gz"


def dump_lines(connection: sa.Connection) -> Iterator[bytes]:
    def line(**record: Any) -> bytes:
        return msgspec.json.encode(record) + b"\n"

    yield line(dump_version=DUMP_VERSION)
    for run in sorted(queries.runs_where(connection), key=lambda run: run.id):
        result = msgspec.Raw(documents.read_text(connection, run.id))
        yield line(run=_placement(run), key=run.key, at=run.at, result=result)
    for table in (alerts, jobs):
        for row in connection.execute(sa.select(table).order_by(table.c.id)).mappings():
            yield line(table=str(table.name), row={str(k): v for k, v in row.items() if k != "id"})
    yield line(end=True)


def restore(engine: sa.Engine, path: Path) -> int:
    """All of it or none. Returns the number of runs."""
    with writing(engine) as connection:
        if any(connection.scalar(sa.select(t.c.id).limit(1)) for t in (runs, alerts, jobs)):
            raise InputError("The database is not empty. Give --db a new one.")
        try:
            return sum(_restore(connection, record, path) for record in _records(path))
        except (
            KeyError,
            TypeError,
            ValueError,
            msgspec.MsgspecError,
            sa.exc.StatementError,
        ) as error:
            if isinstance(error, sa.exc.OperationalError):
                raise
            raise _damaged(path, type(error).__name__) from error


def _placement(run: Run) -> Placement:
    return Placement(
        branch=run.branch,
        configuration=run.configuration,
        pull=run.pull,
        commit=run.sha,
        version=run.version,
        date=datetime.fromtimestamp(run.at, timezone.utc).isoformat(),
        commits_url=run.commits_url,
    )


def _records(path: Path) -> Iterator[dict[str, Any]]:
    try:
        with gzip.open(path) as file:
            lines = iter(lambda: file.readline(decoding.MAX_BYTES), b"")
            records = (decoding.parse_json(line.decode(), path) for line in lines)
            if (version := next(records, {"": 0})["dump_version"]) > DUMP_VERSION:
                raise InputError(f"{path} has dump version {version}. Upgrade speedstats.")
            for record in records:
                if "end" in record:
                    return
                yield record
    except (OSError, EOFError, zlib.error) as error:
        raise _damaged(path, getattr(error, "strerror", None) or str(error)) from error
    raise _damaged(path, "it is cut short")


def _restore(connection: sa.Connection, record: dict[str, Any], path: Path) -> bool:
    if "run" in record:
        result = store.from_document(record["result"], path)
        placement = msgspec.convert(record["run"], Placement)
        row = adding.run_row(result, placement) | {"key": record["key"], "at": record["at"]}
        return adding.insert_run(connection, result, row, documents.pack(result))
    row = record["row"]
    if row.get("sections"):
        row["sections"] = base64.b64decode(row["sections"])
    connection.execute({"alerts": alerts, "jobs": jobs}[record["table"]].insert(), row)
    return False


def _damaged(path: Path, cause: str) -> InputError:
    return InputError(
        f"{path} is no whole dump ({cause}), so nothing was restored. "
        f"Name the {FILE_NAME} that history export wrote."
    )
