"""One service to a data folder, and to a database: two would each post every job."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import sqlalchemy as sa

from speedstats.core.errors import InputError
from speedstats.core.locks import exclusive_if_free
from speedstats.database.engine import shown

_SERVICE_LOCK = 0x73706473_01


@contextlib.contextmanager
def own_folder(data: Path) -> Iterator[Path]:
    """Gives a file in it, by which to test that a job cannot read there."""
    try:
        data.mkdir(parents=True, exist_ok=True, mode=0o700)
        data.chmod(0o700)
        (data / "service.lock").write_text("A service holds a lock on this file while it runs.\n")
    except OSError as error:
        raise InputError(
            f"Cannot use {data}: {error.strerror}. Give --data a folder of the service's own."
        ) from error
    with exclusive_if_free(data / "service.lock") as is_free:
        _require(is_free, str(data), "--data")
        yield data / "service.lock"


@contextlib.contextmanager
def own_database(engine: sa.Engine) -> Iterator[None]:
    if engine.name == "sqlite":
        with exclusive_if_free(Path(f"{engine.url.database}.lock")) as is_free:
            _require(is_free, str(engine.url.database), "--db")
            yield
        return
    with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        # The server takes a moment to notice that a killed service has gone.
        connection.exec_driver_sql("SET lock_timeout = '5s'")
        try:
            connection.execute(sa.select(sa.func.pg_advisory_lock(_SERVICE_LOCK)))
        except sa.exc.OperationalError:
            _require(False, shown(engine.url), "--db")
        try:
            yield
        finally:
            connection.invalidate()


def _require(is_free: bool, what: str, option: str) -> None:
    if not is_free:
        raise InputError(
            f"Another service is using {what}. Stop it, or give this one its own {option}."
        )
