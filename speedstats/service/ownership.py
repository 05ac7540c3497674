"""Only one service may use a data folder or a database, because two would each post every job."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import sqlalchemy as sa

from speedstats.core.errors import InputError
from speedstats.core.locks import exclusive_if_free
from speedstats.database.engine import without_password

_ADVISORY_LOCK = 0x73706473_01
_IN_USE = "Another service is using {}. Stop it, or give this one its own {}."


@contextlib.contextmanager
def take_ownership(data: Path, engine: sa.Engine) -> Iterator[list[Path]]:
    """Lock the data folder and the database. Yield files that a job must not be able to read."""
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
                yield [lock_file, database]
        else:
            with _postgres_lock(engine):
                yield [lock_file]


@contextlib.contextmanager
def _file_lock(file: Path, protected: Path, option: str) -> Iterator[None]:
    with exclusive_if_free(file) as is_free:
        if not is_free:
            raise InputError(_IN_USE.format(protected, option))
        yield


@contextlib.contextmanager
def _postgres_lock(engine: sa.Engine) -> Iterator[None]:
    with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        # The server takes a moment to notice that a killed service has gone.
        connection.exec_driver_sql("SET lock_timeout = '5s'")
        try:
            connection.execute(sa.select(sa.func.pg_advisory_lock(_ADVISORY_LOCK)))
        except sa.exc.OperationalError as error:
            raise InputError(_IN_USE.format(without_password(engine.url), "--db")) from error
        try:
            yield
        finally:
            connection.invalidate()
