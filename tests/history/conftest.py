import itertools

import pytest
import sqlalchemy as sa

from speedstats.database.engine import parse_url
from tests.forges import servers

_NUMBERS = itertools.count()


@pytest.fixture(scope="package")
def postgres():
    """Yield a function that creates an empty database."""
    with servers.postgres() as url:

        def create():
            engine = sa.create_engine(parse_url(url), isolation_level="AUTOCOMMIT")
            with engine.connect() as connection:
                connection.exec_driver_sql(f"CREATE DATABASE test{(number := next(_NUMBERS))}")
            engine.dispose()
            return f"{url.rpartition('/')[0]}/test{number}"

        yield create


@pytest.fixture(autouse=True)
def db(in_tmp, monkeypatch):
    for name in ("GITHUB_REF", "GITHUB_EVENT_PATH", "SPEEDSTATS_SLACK_URL"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("SPEEDSTATS_DB", place := str(in_tmp / "history.sqlite"))
    return place


@pytest.fixture(params=["sqlite", "postgres"])
def either_db(request, db, monkeypatch):
    place = db if request.param == "sqlite" else request.getfixturevalue("postgres")()
    monkeypatch.setenv("SPEEDSTATS_DB", place)
    return place
