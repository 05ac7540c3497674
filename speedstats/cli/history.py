"""`speedstats history`: adding runs, looking at them and checking them."""

import functools
import sys
from pathlib import Path
from typing import Any

import click

from speedstats.cli import history_export, history_upkeep, shared_options, values
from speedstats.cli.alerting import check_and_notify, db_option, issues_option
from speedstats.cli.printing import (
    files_argument,
    format_option,
    print_line,
    print_plain,
    print_report,
)
from speedstats.cli.reading_options import reading_options, take_choices
from speedstats.core.errors import InputError

_branch_option = click.option("--branch", type=values.LABEL, help="Only this branch or channel.")
_configuration_option = click.option(
    "--configuration", type=values.LABEL, help="Only this configuration."
)
_last_option = click.option(
    "--last", type=values.count(10**6), default=30, show_default=True, help="How many runs to show."
)


_alerts_argument = click.argument(
    "numbers", metavar="ALERT...", type=values.count(10**12 - 1), nargs=-1, required=True
)


@click.group(
    commands=[
        history_export.release,
        history_export.export,
        history_export.restore,
        history_upkeep.remove,
        history_upkeep.relabel,
        history_upkeep.prune,
    ]
)
def history() -> None:
    """Keep runs over time, and find what changed.

    \b
    Example:
      speedstats history add results/
      speedstats history check
      speedstats serve
    """


@history.command()
@files_argument
@click.option(
    "--branch", type=values.LABEL, default="main", show_default=True, help="The branch or channel."
)
@click.option(
    "--configuration",
    type=values.LABEL,
    default="",
    help="A label for the setup, such as 'py3.12 cu130'.",
)
@click.option("--commit", type=values.LABEL, default="", help="Override the file's commit.")
@click.option("--date", default="", metavar="DATE", help="Override the file's date.")
@click.option("--version", type=values.LABEL, default="", help="Override the file's version.")
@click.option(
    "--pr",
    "pull",
    type=values.count(2**31 - 1),
    help="Store it for this pull request, and leave it out of the trends.",
)
@click.option("--to", metavar="URL", help="Upload to this service, with SPEEDSTATS_UPLOAD_TOKEN.")
@reading_options
@shared_options.config_option
@db_option
def add(
    files: tuple[Path, ...], to: str | None, db: str | None, config: Path | None, **placed: Any
) -> None:
    """Add files or folders, in any format that diff reads. A run is never stored twice.

    \b
    Examples:
      speedstats history add result.json
      speedstats history add times.csv --commit 1a2b3c4d --date 2026-03-31
    """
    from speedstats.history.adding import add_run
    from speedstats.history.connect import open_history
    from speedstats.history.importing import add_files
    from speedstats.history.records import Placement

    choices = take_choices(placed)
    placement = Placement(**placed)
    if to and db:
        raise InputError("--to and --db cannot be used together. Give one of them.")
    if to:
        from speedstats.history.uploading import upload

        add_files(files, placement, config, choices, functools.partial(upload, to), print_line)
        return
    with open_history(db, may_create=True) as engine:
        add_files(files, placement, config, choices, functools.partial(add_run, engine), print_line)


@history.command("list")
@_branch_option
@_configuration_option
@_last_option
@db_option
def list_runs(db: str | None, last: int, **wanted: str | None) -> None:
    """List the latest runs.

    \b
    Example:
      speedstats history list --branch nightly
    """
    from speedstats.history.connect import open_history
    from speedstats.history.listing import runs_text

    with open_history(db) as engine, engine.connect() as connection:
        print_plain(runs_text(connection, last, **wanted))


@history.command()
@click.argument("name", metavar="RUN_OR_CASE", type=values.LABEL)
@_branch_option
@_configuration_option
@_last_option
@format_option
@db_option
def show(name: str, db: str | None, last: int, format_name: str, **wanted: str | None) -> None:
    """Show one run's report, or the series of the cases whose names contain a text.

    \b
    Examples:
      speedstats history show resnet50
      speedstats history show 0123456789abcdef --format json
    """
    from speedstats.history import documents, queries
    from speedstats.history.connect import open_history
    from speedstats.history.listing import chosen_streams, series_text

    with open_history(db) as engine, engine.connect() as connection:
        if run := queries.find_run(connection, name):
            print_report(documents.read_result(connection, run.id), format_name)
        elif format_name != "terminal":
            raise InputError(f"--format needs a run, but {name!r} is not one. See history list.")
        else:
            print_plain(series_text(connection, chosen_streams(connection, **wanted), name, last))


@history.command()
@_branch_option
@_configuration_option
@click.option(
    "--tolerance", type=values.PERCENT, help="Ignore smaller changes.  [default: the last run's]"
)
@issues_option
@click.option("--dry-run", is_flag=True, help="Send and file nothing. Alerts are still recorded.")
@shared_options.config_option
@db_option
def check(
    db: str | None,
    config: Path | None,
    repo: str | None,
    tolerance: float | None,
    dry_run: bool,
    **wanted: str | None,
) -> None:
    """Find lasting slowdowns, drift, new failures and overdue runs.

    With SPEEDSTATS_SLACK_URL set, it posts each new cause there. Exits with 1 while an alert is
    open and not accepted.

    \b
    Example:
      speedstats history check --repo OWNER/NAME
    """
    from speedstats.history.connect import open_history
    from speedstats.history.listing import chosen_streams
    from speedstats.plan.config_file import load_config

    with open_history(db) as engine:
        with engine.connect() as connection:
            streams = chosen_streams(connection, **wanted)
        settings = load_config(config)
        has_alerts = check_and_notify(engine, streams, settings, repo, tolerance, dry_run)
    sys.exit(int(has_alerts))


@history.command()
@_alerts_argument
@click.option("--reason", default="", help="Why the change is intended. The dashboard shows it.")
@db_option
def accept(numbers: tuple[int, ...], reason: str, db: str | None) -> None:
    """Accept alerts as intended changes, so that they are not reported unless they grow.

    \b
    Example:
      speedstats history accept 3 --reason "The new default is more accurate."
    """
    from speedstats.history import acceptances
    from speedstats.history.connect import open_history

    with open_history(db) as engine:
        acceptances.accept(engine, numbers, reason)
    print_line(f"Accepted {', '.join(map(str, numbers))}.")


@history.command()
@_alerts_argument
@db_option
def reopen(numbers: tuple[int, ...], db: str | None) -> None:
    """Undo the acceptance of alerts.

    \b
    Example:
      speedstats history reopen 3
    """
    from speedstats.history import acceptances
    from speedstats.history.connect import open_history

    with open_history(db) as engine:
        acceptances.reopen(engine, numbers)
    print_line(f"Undid the acceptance of {', '.join(map(str, numbers))}.")
