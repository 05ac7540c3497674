"""Creates the tables of the history: runs, their series, and alerts."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"
_ID = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    op.create_table(
        "streams",
        sa.Column("id", _ID, primary_key=True),
        sa.Column("branch", sa.Text, nullable=False),
        sa.Column("configuration", sa.Text, nullable=False),
        sa.Column("last_added", sa.BigInteger, nullable=False),
        sa.Column("last_checked", sa.BigInteger, nullable=False),
        sa.Column("tolerance", sa.Double),
        sa.UniqueConstraint("branch", "configuration"),
    )
    op.create_table(
        "runs",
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
        sa.Index("runs_by_stream", "stream", "at"),
        sa.Index("runs_by_time", "at"),
        sa.Index("runs_by_run_id", "run_id"),
    )
    op.create_table(
        "documents",
        sa.Column("run", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("digest", sa.LargeBinary, nullable=False),
        sa.Column("content", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "series",
        sa.Column("id", _ID, primary_key=True),
        sa.Column("key", sa.Text, nullable=False, unique=True),
        sa.Column("stream", sa.BigInteger, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("workload", sa.Text, nullable=False),
        sa.Column("params", sa.Text, nullable=False),
        sa.Column("is_valueless", sa.Boolean, nullable=False),
        sa.Column("last_at", sa.Double, nullable=False),
        sa.Column("last_run", sa.BigInteger, nullable=False),
        sa.Index("series_by_stream", "stream"),
    )
    op.create_table(
        "segments",
        sa.Column("id", _ID, primary_key=True),
        sa.Column("key", sa.Text, nullable=False, unique=True),
        sa.Column("unit", sa.Text, nullable=False),
        sa.Column("better", sa.Text, nullable=False),
        sa.Column("description", sa.Text, nullable=False),
    )
    op.create_table(
        "points",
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
    op.create_table(
        "alerts",
        sa.Column("id", _ID, primary_key=True),
        sa.Column("branch", sa.Text, nullable=False),
        sa.Column("configuration", sa.Text, nullable=False),
        sa.Column("is_open", sa.Boolean, nullable=False),
        sa.Column("is_accepted", sa.Boolean, nullable=False),
        sa.Column("is_notified", sa.Boolean, nullable=False),
        sa.Column("finding", sa.Text, nullable=False),
        sa.Index("alerts_by_stream", "branch", "configuration"),
    )
