"""Defines the current tables. Any change here needs a migration."""

import sqlalchemy as sa

REVISION = "0004"
"""This must be the revision of the newest migration."""
_ID = sa.BigInteger().with_variant(sa.Integer, "sqlite")
metadata = sa.MetaData()

jobs = sa.Table(
    "jobs",
    metadata,
    sa.Column("id", _ID, primary_key=True),
    sa.Column("key", sa.Text, nullable=False, unique=True),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("repo", sa.Text, nullable=False),
    sa.Column("number", sa.Integer, nullable=False),
    sa.Column("sha", sa.Text, nullable=False),
    sa.Column("suite", sa.Text, nullable=False),
    sa.Column("sender", sa.Text, nullable=False),
    sa.Column("sent_at", sa.Double, nullable=False),
    sa.Column("state", sa.Text, nullable=False),
    sa.Column("note", sa.Text, nullable=False),
    sa.Column("is_cleared", sa.Boolean, nullable=False),
    sa.Column("is_owed", sa.Boolean, nullable=False),
    sa.Column("failures", sa.Integer, nullable=False),
    sa.Column("not_before", sa.Double, nullable=False),
    sa.Column("starts", sa.Integer, nullable=False),
    sa.Column("sections", sa.LargeBinary),
    sa.Index("jobs_by_pull", "repo", "number"),
    sa.Index("jobs_by_owed", "is_owed", "repo", "number", "id"),
    sa.Index("jobs_by_state", "state"),
    sa.Index("jobs_by_commit", "sha", "state"),
)

streams = sa.Table(
    "streams",
    metadata,
    sa.Column("id", _ID, primary_key=True),
    sa.Column("branch", sa.Text, nullable=False),
    sa.Column("configuration", sa.Text, nullable=False),
    sa.Column("last_added", sa.BigInteger, nullable=False),
    sa.Column("last_checked", sa.BigInteger, nullable=False),
    sa.Column("tolerance", sa.Double),
    sa.Column("suite_means", sa.Text),
    sa.UniqueConstraint("branch", "configuration"),
)

runs = sa.Table(
    "runs",
    metadata,
    sa.Column("id", _ID, primary_key=True),
    sa.Column("key", sa.Text, nullable=False, unique=True),
    sa.Column("run_id", sa.Text, nullable=False),
    sa.Column("stream", sa.BigInteger),
    sa.Column("branch", sa.Text, nullable=False),
    sa.Column("configuration", sa.Text, nullable=False),
    sa.Column("pull", sa.Integer),
    sa.Column("at", sa.Double, nullable=False),
    sa.Column("sha", sa.Text, nullable=False),
    sa.Column("version", sa.Text, nullable=False),
    sa.Column("commits_url", sa.Text, nullable=False),
    sa.Column("reference_version", sa.Text, nullable=False),
    sa.Column("tolerance", sa.Double, nullable=False),
    sa.Column("fault", sa.Text, nullable=False),
    sa.Column("tone", sa.Text, nullable=False),
    sa.Column("headline", sa.Text, nullable=False),
    sa.Column("size", sa.Integer, nullable=False),
    sa.Column("is_failure_list", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Index("runs_by_stream", "stream", "at"),
    sa.Index("runs_by_time", "at"),
    sa.Index("runs_by_run_id", "run_id"),
)

documents = sa.Table(
    "documents",
    metadata,
    sa.Column("run", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("digest", sa.LargeBinary, nullable=False),
    sa.Column("content", sa.LargeBinary, nullable=False),
)

series = sa.Table(
    "series",
    metadata,
    sa.Column("id", _ID, primary_key=True),
    sa.Column("key", sa.Text, nullable=False, unique=True),
    sa.Column("stream", sa.BigInteger, nullable=False),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("workload", sa.Text, nullable=False),
    sa.Column("params", sa.Text, nullable=False),
    sa.Column("is_valueless", sa.Boolean, nullable=False),
    sa.Column("last_at", sa.Double, nullable=False),
    sa.Index("series_by_stream", "stream"),
)

segments = sa.Table(
    "segments",
    metadata,
    sa.Column("id", _ID, primary_key=True),
    sa.Column("key", sa.Text, nullable=False, unique=True),
    sa.Column("unit", sa.Text, nullable=False),
    sa.Column("better", sa.Text, nullable=False),
    sa.Column("description", sa.Text, nullable=False),
    sa.Column("measure", sa.Text, nullable=False, server_default="speed"),
)

points = sa.Table(
    "points",
    metadata,
    sa.Column("series", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("run", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("is_excused", sa.Boolean, nullable=False),
    sa.Column("segment", sa.BigInteger, nullable=False),
    sa.Column("level", sa.Double),
    sa.Column("low", sa.Double),
    sa.Column("high", sa.Double),
    sa.Column("signature", sa.Text),
    sa.Index("points_by_run", "run"),
    sqlite_with_rowid=False,
)

alerts = sa.Table(
    "alerts",
    metadata,
    sa.Column("id", _ID, primary_key=True),
    sa.Column("branch", sa.Text, nullable=False),
    sa.Column("configuration", sa.Text, nullable=False),
    sa.Column("is_open", sa.Boolean, nullable=False),
    sa.Column("is_accepted", sa.Boolean, nullable=False),
    sa.Column("is_notified", sa.Boolean, nullable=False),
    sa.Column("finding", sa.Text, nullable=False),
    sa.Column("acceptance", sa.Text),
    sa.Index("alerts_by_stream", "branch", "configuration"),
)
