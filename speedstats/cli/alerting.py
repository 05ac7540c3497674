"""What the commands that check the history share."""

import os
from typing import TYPE_CHECKING

import click

from speedstats.cli import values
from speedstats.cli.delivering import deliver
from speedstats.cli.printing import print_line, print_plain

if TYPE_CHECKING:
    import sqlalchemy as sa

    from speedstats.history.records import Stream
    from speedstats.plan.config import Config

db_option = click.option(
    "--db",
    metavar="URL",
    help="A PostgreSQL URL or an SQLite file.  [default: SPEEDSTATS_DB, or the service's file]",
)
branch_option = click.option("--branch", type=values.LABEL, help="Only this branch or channel.")
configuration_option = click.option("--configuration", type=values.LABEL, help="Only this one.")
issues_option = click.option(
    "--repo", metavar="OWNER/NAME", help="Keep an issue there for each cause. Needs GITHUB_TOKEN."
)


def check_and_announce(
    engine: "sa.Engine",
    streams: "list[Stream]",
    config: "Config",
    *,
    repo: str | None,
    tolerance: float | None = None,
    is_dry: bool = False,
) -> bool:
    """Returns whether anything needs attention."""
    from speedstats.history import checking

    checked = checking.check(engine, streams, config, tolerance)
    print_plain(checking.summary(checked))
    if repo or os.environ.get("SPEEDSTATS_SLACK_URL"):
        from speedstats.history.notify import announce
        from speedstats.issues.filing import Filing

        deliver(announce(engine, checked, config, Filing(repo=repo, is_dry=is_dry), print_line))
    return any(each.alerts for each in checked)
