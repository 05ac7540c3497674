"""`speedstats nightly`."""

import sys
from pathlib import Path
from typing import Any

import click

from speedstats.cli import shared_options
from speedstats.cli.alerting import check_and_notify, db_option, issues_option
from speedstats.cli.printing import FILE, print_line
from speedstats.cli.to_options import to_options


@click.command()
@click.option("--only", metavar="TEXT", default="", help="Only targets whose names contain this.")
@click.option("--dry-run", is_flag=True, help="List the targets. Install and run nothing.")
@shared_options.selection_options
@shared_options.effort_options
@click.option("--results", type=FILE, metavar="FOLDER", help="Also save each target's result here.")
@issues_option
@shared_options.config_option
@db_option
def nightly(
    only: str, dry_run: bool, results: Path | None, repo: str | None, db: str | None, **given: Any
) -> None:
    """Measure each target of [nightly] against its reference, record it, and check the history.

    With SPEEDSTATS_SLACK_URL set, it posts each new cause there. Exits as compare would for the
    worst target, and with at least 1 while an alert is open and not accepted.

    \b
    Example:
      speedstats nightly --repo OWNER/NAME
    """
    from speedstats.core.files import require_folder
    from speedstats.core.redaction import without_secrets
    from speedstats.history import queries
    from speedstats.history.connect import open_history
    from speedstats.method.outcome import EXIT_STATUSES
    from speedstats.nightly.runner import plan_night, run_night
    from speedstats.plan.config_file import load_config
    from speedstats.reports.outcome import summarize
    from speedstats.reports.verdicts import MARKERS
    from speedstats.run.progress import Progress

    options = to_options(given)
    config = load_config(options.config)
    planned = plan_night(options, config, only)
    if dry_run:
        for entry, _ in planned:
            sides = (entry.candidate, entry.baseline)
            texts = [" from ".join(filter(None, [side.target, side.index_url])) for side in sides]
            print_line(without_secrets(f"{entry.name}: {' against '.join(texts)}"))
        return
    if results:
        require_folder(results)
    with open_history(db, may_create=True) as engine:
        measured = run_night(engine, planned, config, results, Progress(sys.stderr))
        for (entry, _), summary in zip(planned, map(summarize, measured), strict=True):
            print_line(f"{MARKERS[summary.tone]} {entry.name}: {summary.headline} {summary.detail}")
        with engine.connect() as connection:
            branches = {entry.build for entry, _ in planned}
            streams = [each for each in queries.streams(connection) if each.branch in branches]
        has_alerts = check_and_notify(engine, streams, config, repo)
    sys.exit(max(int(has_alerts), *(EXIT_STATUSES[result.outcome] for result in measured)))
