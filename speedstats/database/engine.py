"""Opens a database by its path or URL, and migrates it to the current schema."""

import contextlib
import re
import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from speedstats.core.errors import InputError
from speedstats.database.tables import REVISION

_WRITING_LOCK = 0x73706473_00
_BUSY_TIMEOUT_S = 120
_ADVICE = "Give a file's path for SQLite, or postgresql://USER@HOST/NAME."

_STATES = {
    "read-?only": "read-only",
    "disk is full|No space left|quota exceeded": "full",
    "Another service": "in use by another service",
}
_POSTGRES_DEFAULTS = {
    "connect_timeout": "5",
    "keepalives_idle": "4",
    "keepalives_interval": "1",
    "keepalives_count": "4",
    "tcp_user_timeout": "8000",
}
"""These give up on a dead connection within a webhook's 10 s. The kernel would take 15 minutes."""


def open_database(place: str) -> sa.Engine:
    url = parse_url(place)
    try:
        engine = _sqlite(url) if url.drivername == "sqlite" else postgres_engine(url)
        if _revision(engine) != REVISION:
            _migrate(engine)
    except ImportError as error:
        raise InputError("PostgreSQL needs a driver. Install speedstats[postgres].") from error
    except (sa.exc.DBAPIError, OSError) as error:
        cause = str(getattr(error, "orig", error)).strip().partition("\n")[0]
        raise InputError(
            f"Cannot open the database {without_password(url)}: {cause}. {_ADVICE}"
        ) from error
    return engine


@contextlib.contextmanager
def write_transaction(engine: sa.Engine) -> Iterator[sa.Connection]:
    """Begin a transaction that excludes all other writers, so it can safely read and then write."""
    with engine.execution_options(is_writing=True).begin() as connection:
        if engine.name == "postgresql":
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_WRITING_LOCK)))
        yield connection


def failure_text(error: sa.exc.DBAPIError) -> str:
    """Say what is wrong with the database. The driver's own words could name a host or a user."""
    states = (text for pattern, text in _STATES.items() if re.search(pattern, str(error.orig)))
    return f"The database is {next(states, 'unavailable')}."


def without_password(url: sa.URL) -> str:
    """Format the URL without its password, which can also be in the query string."""
    return str(url.difference_update_query(["password"]))


def parse_url(place: str) -> sa.URL:
    if "://" not in place:
        return sa.URL.create("sqlite", database=str(Path(place).absolute()))
    try:
        url = sa.make_url(place)
    except (sa.exc.ArgumentError, ValueError):
        raise InputError(f"The database's URL cannot be read. {_ADVICE}") from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.drivername != "sqlite" or url.database in (None, "", ":memory:"):
        raise InputError(f"The database {without_password(url)} is not supported. {_ADVICE}")
    return url


def postgres_engine(url: sa.URL, **pool_options: Any) -> sa.Engine:
    defaults = {name: value for name, value in _POSTGRES_DEFAULTS.items() if name not in url.query}
    return sa.create_engine(url, pool_pre_ping=True, connect_args=defaults, **pool_options)


def _sqlite(url: sa.URL) -> sa.Engine:
    if not (path := Path(str(url.database))).exists():
        path.touch(mode=0o600)
    engine = sa.create_engine(url, connect_args={"timeout": _BUSY_TIMEOUT_S})

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        # The driver's transactions do not cover schema changes, so a kill could split one.
        connection.isolation_level = None
        _enable_wal(connection)
        connection.execute("PRAGMA synchronous = FULL")

    @sa.event.listens_for(engine, "begin")
    def begin(connection: sa.Connection) -> None:
        is_writing = connection.get_execution_options().get("is_writing")
        connection.exec_driver_sql("BEGIN IMMEDIATE" if is_writing else "BEGIN")

    return engine


def _enable_wal(connection: sqlite3.Connection) -> None:
    """Switch to write-ahead logging. SQLite ignores the busy timeout for this, so retry."""
    for _ in range(100):
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if "locked" not in str(error):
                raise
            time.sleep(0.05)


def _revision(engine: sa.Engine) -> str | None:
    with engine.connect() as connection:
        if not sa.inspect(connection).has_table("speedstats_version"):
            return None
        return connection.exec_driver_sql("SELECT version_num FROM speedstats_version").scalar()


def _migrate(engine: sa.Engine) -> None:
    import alembic.command
    import alembic.config
    import alembic.util

    config = alembic.config.Config()
    folder = Path(__file__).with_name("migrations")
    config.set_main_option("script_location", str(folder).replace("%", "%%"))
    try:
        with write_transaction(engine) as connection:
            config.attributes["connection"] = connection
            alembic.command.upgrade(config, "head")
    except alembic.util.CommandError as error:
        raise InputError(
            f"A newer speedstats wrote the database {without_password(engine.url)}. "
            "Upgrade speedstats."
        ) from error
