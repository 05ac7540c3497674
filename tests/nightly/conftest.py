from tests.history.conftest import db, either_db, postgres  # noqa: F401
