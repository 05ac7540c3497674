"""Only one service may use a data folder or a database, because two would each post every job."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from speedstats.core.errors import InputError
from speedstats.core.locks import exclusive_if_free
from speedstats.database.engine import postgres_engine, without_password

_ADVISORY_LOCK = 0x73706473_01
_LOCK_NOT_AVAILABLE = "55P03"
_WAIT_AT_START, _WAIT_LATER = "5s", "1ms"
"""The server takes a moment to notice that a killed service has gone. A webhook cannot wait."""
_DROP_IF_DEAD = (
    "SET tcp_keepalives_idle = 4; SET tcp_keepalives_interval = 1; SET tcp_keepalives_count = 4; "
    "SET tcp_user_timeout = 8000"
)
"""Otherwise the server keeps the lock of a dead connection for two hours."""
_IN_USE = "Another service is using {}. Stop it, or give this one its own {}."


@contextlib.contextmanager
def take_ownership(data: Path, engine: sa.Engine) -> Iterator[tuple[sa.Engine, list[Path]]]:
    """Lock the data folder and the database.

    Yield the engine for the queue, and files that a job must not be able to read.
    """
    lock_file = data / "service.lock"
    try:
        data.mkdir(parents=True, exist_ok=True, mode=0o700)
        data.chmod(0o700)
        lock_file.write_text("A service holds a lock on this file while it runs.\n")
    except OSError as error:
        raise InputError(
            f"Cannot use {data}: {error.strerror}. Give --data a folder that the service owns."
        ) from error
    with _file_lock(lock_file, data, "--data"):
        if engine.name == "sqlite":
            database = Path(str(engine.url.database))
            with _file_lock(Path(f"{database}.lock"), database, "--db"):
                yield engine, [lock_file, database]
        else:
            with _locked_postgres(engine.url) as locked:
                yield locked, [lock_file]


@contextlib.contextmanager
def _file_lock(file: Path, protected: Path, option: str) -> Iterator[None]:
    with exclusive_if_free(file) as is_free:
        if not is_free:
            raise InputError(_IN_USE.format(protected, option))
        yield


@contextlib.contextmanager
def _locked_postgres(url: sa.URL) -> Iterator[sa.Engine]:
    """Yield an engine with a single connection, which takes the lock whenever it is opened.

    The lock ends with its connection, as in a failover. A service that cannot take it again can
    neither read nor store a job, so it posts nothing.
    """
    engine = postgres_engine(url, pool_size=1, max_overflow=0)
    in_use, wait = _IN_USE.format(without_password(url), "--db"), _WAIT_AT_START

    @sa.event.listens_for(engine, "connect")
    def lock(connection: Any, _: object) -> None:
        try:
            connection.execute(_DROP_IF_DEAD)
            connection.execute(f"SET LOCAL lock_timeout = '{wait}'")
            connection.execute(f"SELECT pg_advisory_lock({_ADVISORY_LOCK})")
            connection.commit()
        except connection.OperationalError as error:
            connection.close()
            if error.sqlstate == _LOCK_NOT_AVAILABLE:
                raise connection.OperationalError(in_use) from None
            raise

    try:
        engine.connect().close()
    except sa.exc.OperationalError as error:
        raise InputError(str(error.orig)) from error
    wait = _WAIT_LATER
    try:
        yield engine
    finally:
        engine.dispose()
