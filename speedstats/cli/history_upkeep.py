"""`speedstats history remove`, `relabel` and `prune`."""

import time
from datetime import datetime
from pathlib import Path
from typing import Any

import click

from speedstats.cli import shared_options, values
from speedstats.cli.alerting import db_option
from speedstats.cli.printing import print_line
from speedstats.core.errors import InputError
from speedstats.core.text import counted, one_line

_DAYS = values.count(36_500)
_DAY_S = 24 * 3600
_runs_argument = click.argument(
    "keys", metavar="RUN...", type=values.LABEL, nargs=-1, required=True
)


@click.command()
@_runs_argument
@shared_options.config_option
@db_option
def remove(keys: tuple[str, ...], config: Path | None, db: str | None) -> None:
    """Remove runs for good, by their keys. Alerts and releases follow.

    \b
    Example:
      speedstats history remove 0123456789abcdef
    """
    from speedstats.history import checking, correcting, wording
    from speedstats.history.connect import open_history
    from speedstats.plan.config_file import load_config

    settings = load_config(config)
    with open_history(db) as engine:
        for run in correcting.remove(engine, keys):
            print_line(one_line(f"Removed run {run.key}: {run.place}, {wording.run_name(run)}."))
        checking.check_new_runs(engine, settings)


@click.command()
@_runs_argument
@click.option("--branch", type=values.LABEL, help="The branch or channel.")
@click.option("--configuration", type=values.LABEL, help="The label of the setup, or '' for none.")
@click.option("--commit", type=values.LABEL, help="The commit, or '' for none.")
@click.option("--version", type=values.LABEL, help="The version, or '' for none.")
@click.option("--date", metavar="DATE", help="The date, like 2026-03-31.")
@click.option(
    "--pr", "pull", type=values.count(2**31 - 1, least=0), help="The pull request, or 0 for none."
)
@shared_options.config_option
@db_option
def relabel(keys: tuple[str, ...], config: Path | None, db: str | None, **given: Any) -> None:
    """Change where runs belong. They keep their keys. Alerts and releases follow.

    \b
    Example:
      speedstats history relabel 0123456789abcdef --version 2.14.0rc2
    """
    from speedstats.history import checking, correcting, versions, wording
    from speedstats.history.connect import open_history
    from speedstats.plan.config_file import load_config

    if not (labels := {name: value for name, value in given.items() if value is not None}):
        raise InputError("Give the label to change, such as --version or --configuration.")
    if labels.get("date") == "":
        raise InputError("A run needs a date. Give --date like 2026-03-31.")
    if labels.get("pull") == 0:
        labels["pull"] = None
    settings = load_config(config)
    with open_history(db) as engine:
        for run in correcting.relabel(engine, keys, **labels):
            print_line(one_line(f"Run {run.key} is now {run.place}, {wording.run_name(run)}."))
        if notice := versions.notice(labels.get("version", "")):
            print_line(notice)
        checking.check_new_runs(engine, settings)


@click.command()
@click.option(
    "--jobs",
    type=_DAYS,
    metavar="DAYS",
    help="Delete the jobs of pull requests closed this long ago.",
)
@click.option(
    "--logs", type=_DAYS, metavar="DAYS", help="Empty the logs of runs and jobs this old."
)
@click.option(
    "--builds", type=_DAYS, metavar="DAYS", help="Remove cached environments unused for this long."
)
@click.option("--dry-run", is_flag=True, help="Only say what would be deleted.")
@db_option
def prune(
    jobs: int | None, logs: int | None, builds: int | None, dry_run: bool, db: str | None
) -> None:
    """Delete old jobs, logs or cached builds. Runs and alerts are kept.

    \b
    Example:
      speedstats history prune --jobs 90 --logs 180 --builds 30
    """
    from speedstats.history.connect import open_history
    from speedstats.service import pruning
    from speedstats.targets import cache

    if not (jobs or logs or builds):
        raise InputError("Give --jobs, --logs or --builds, with the number of days to keep.")
    verb, now_s = "Would delete" if dry_run else "Deleted", time.time()
    for days, noun, delete in (
        (jobs, "job", pruning.prune_jobs),
        (logs, "log", pruning.prune_logs),
    ):
        if days:
            with open_history(db) as engine:
                count = delete(engine, now_s - days * _DAY_S, is_dry=dry_run)
            print_line(f"{verb} {counted(count, noun)}.")
    if builds:
        before = datetime.fromtimestamp(now_s - builds * _DAY_S)
        unused = [each for each in cache.environments() if each.last_used() < before]
        gone = [each for each in unused if (not each.is_in_use() if dry_run else each.remove())]
        for each in () if dry_run else gone:
            each.build_log.unlink(missing_ok=True)
        print_line(f"{verb} {counted(len(gone), 'cached build')}.")
