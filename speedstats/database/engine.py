"""Opening a database by its path or URL, and bringing it up to date."""

from pathlib import Path
from typing import Any

import alembic.command
import alembic.config
import alembic.util
import sqlalchemy as sa

from speedstats.errors import InputError

_MIGRATION_LOCK = 0x73706473_00
_FORMS = "Give a file's path for SQLite, or postgresql://USER@HOST/NAME."


def open_database(place: str) -> sa.Engine:
    url = parse_place(place)
    try:
        engine = _sqlite(url) if url.drivername == "sqlite" else _postgres(url)
        _migrate(engine)
    except ImportError as error:
        raise InputError("PostgreSQL needs a driver. Install speedstats[postgres].") from error
    except alembic.util.CommandError as error:
        raise InputError(
            f"A newer speedstats wrote the database {url}. Upgrade this one."
        ) from error
    except (sa.exc.DBAPIError, OSError) as error:
        cause = str(getattr(error, "orig", error)).strip().partition("\n")[0]
        raise InputError(f"Cannot open the database {url}: {cause}. {_FORMS}") from error
    return engine


def parse_place(place: str) -> sa.URL:
    if "://" not in place:
        return sa.URL.create("sqlite", database=str(Path(place).absolute()))
    try:
        url = sa.make_url(place)
    except (sa.exc.ArgumentError, ValueError):
        raise InputError(f"The database's URL cannot be read. {_FORMS}") from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.drivername != "sqlite" or url.database in (None, "", ":memory:"):
        raise InputError(f"The database {url} will not do. {_FORMS}")
    return url


def _sqlite(url: sa.URL) -> sa.Engine:
    if not (path := Path(str(url.database))).exists():
        path.touch(mode=0o600)
    engine = sa.create_engine(url)

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        # The driver's own transactions leave out schema changes, so a kill could halve one.
        connection.isolation_level = None
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA synchronous = FULL")

    @sa.event.listens_for(engine, "begin")
    def begin(connection: sa.Connection) -> None:
        connection.exec_driver_sql("BEGIN")

    return engine


def _postgres(url: sa.URL) -> sa.Engine:
    return sa.create_engine(url, pool_pre_ping=True, connect_args={"connect_timeout": 5})


def _migrate(engine: sa.Engine) -> None:
    config = alembic.config.Config()
    folder = Path(__file__).with_name("migrations")
    config.set_main_option("script_location", str(folder).replace("%", "%%"))
    with engine.begin() as connection:
        if engine.name == "postgresql":
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
        config.attributes["connection"] = connection
        alembic.command.upgrade(config, "head")
