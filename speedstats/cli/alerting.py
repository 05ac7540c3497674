"""The options and the check that `speedstats history` and `speedstats nightly` share."""

import os
from typing import TYPE_CHECKING

import click

from speedstats.cli.posting import deliver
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
issues_option = click.option(
    "--repo", metavar="OWNER/NAME", help="Keep an issue there for each cause. Needs GITHUB_TOKEN."
)


def check_and_notify(
    engine: "sa.Engine",
    streams: "list[Stream]",
    config: "Config",
    repo: str | None,
    tolerance: float | None = None,
    is_dry: bool = False,
) -> bool:
    """Check the streams, and print and send the alerts. Return whether there are any."""
    from speedstats.history import checking

    checked = checking.check(engine, streams, config, tolerance)
    print_plain(checking.summary(checked))
    if repo or os.environ.get("SPEEDSTATS_SLACK_URL"):
        from speedstats.history.notify import notify
        from speedstats.issues.filing import FilingOptions

        options = FilingOptions(repo=repo, is_dry=is_dry)
        deliver(notify(engine, checked, config, options, print_line))
    return any(each.alerts for each in checked)
