"""Finds and opens the history's database."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

import sqlalchemy as sa

from speedstats.core.errors import InputError
from speedstats.core.paths import data_dir
from speedstats.database.engine import open_database, parse_url, without_password


def database_url(given: str | None, data: Path) -> str:
    if not given and os.environ.get("SPEEDSTATS_DB") == "":
        raise InputError(
            "SPEEDSTATS_DB is empty, as it is when a CI secret is not defined. "
            "Set it to the database's URL, or unset it to use the default file."
        )
    return given or os.environ.get("SPEEDSTATS_DB") or str(data / "speedstats.sqlite")


@contextlib.contextmanager
def open_history(place: str | None, *, may_create: bool = False) -> Iterator[sa.Engine]:
    """Open the database at that path or URL. The default is the one that the service uses."""
    place = database_url(place, data_dir())
    if Path(place).parent == data_dir():
        with contextlib.suppress(OSError):  # open_database reports the error with more context.
            data_dir().mkdir(mode=0o700, parents=True, exist_ok=True)
    url = parse_url(place)
    if url.drivername == "sqlite" and not (may_create or Path(str(url.database)).exists()):
        raise InputError(
            f"There is no history in {url.database}. Check --db, or start one with history add."
        )
    engine = open_database(place)
    try:
        yield engine
    except (sa.exc.OperationalError, sa.exc.InternalError) as error:
        cause = str(error.orig).strip().partition("\n")[0]
        raise InputError(
            f"The database {without_password(url)} failed: {cause}. Fix it and retry."
        ) from error
    finally:
        engine.dispose()
