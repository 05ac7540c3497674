"""Alembic runs this, on the connection that `engine.py` gives it."""

from alembic import context

context.configure(
    connection=context.config.attributes["connection"], version_table="speedstats_version"
)
context.run_migrations()
