"""`speedstats history release`, `export` and `restore`."""

import sys
from pathlib import Path

import click

from speedstats.cli import shared_options, values
from speedstats.cli.alerting import db_option
from speedstats.cli.printing import FILE, print_line, print_plain, print_utf8, write
from speedstats.core.errors import InputError


@click.command()
@click.option("--against", metavar="VERSION", required=True, help="The release to compare with.")
@click.option(
    "--tolerance", type=values.PERCENT, help="Ignore smaller changes.  [default: the runs']"
)
@click.option(
    "--format",
    "format_name",
    type=click.Choice(["terminal", "markdown", "csv", "xlsx"]),
    help="[default: from the extension of --out, or terminal]",
)
@click.option("--out", type=FILE, help="Write the table here.")
@db_option
def release(
    against: str, tolerance: float | None, format_name: str | None, out: Path | None, db: str | None
) -> None:
    """Compare every later release and release candidate with one release, case by case.

    The newest version decides the exit status: 0 for go, 1 for no-go, 3 for incomplete.

    \b
    Example:
      speedstats history release --against 2.13.0 --out release.xlsx
    """
    from speedstats.core.files import require_writable, write_atomically
    from speedstats.history import release_text as formats
    from speedstats.history.connect import open_history
    from speedstats.history.release_rules import EXIT_STATUSES
    from speedstats.history.releases import release_table

    endings = {".md": "markdown", ".csv": "csv", ".xlsx": "xlsx"}
    format_name = format_name or endings.get(out.suffix.lower() if out else "", "terminal")
    if out:
        require_writable(out)
    elif format_name == "xlsx" and sys.stdout.isatty():
        raise InputError("A spreadsheet needs a file. Give --out FILE.xlsx.")
    with open_history(db) as engine, engine.connect() as connection:
        table = release_table(connection, against, tolerance)
    content = getattr(formats, format_name)(table)
    if out:
        write_atomically(out, content if isinstance(content, bytes) else content.encode())
        print_line("\n".join(formats.decision_lines(table)))
    elif isinstance(content, bytes):
        write(content)
    elif format_name == "terminal":
        print_plain(content)
    else:
        print_utf8(content)
    sys.exit(EXIT_STATUSES[table.decision])


@click.command()
@click.argument("place", metavar="FOLDER_OR_S3_URL")
@click.option(
    "--format",
    "format_name",
    type=click.Choice(["dump", "hud", "torchbench", "site"]),
    default="dump",
    show_default=True,
    help="site is the dashboard as static files, without logs.",
)
@shared_options.config_option
@db_option
def export(place: str, format_name: str, config: Path | None, db: str | None) -> None:
    """Export the history to a folder or to S3.

    \b
    Examples:
      speedstats history export public --format site
      speedstats history export s3://BUCKET/speedstats --format hud
    """
    from speedstats.core.text import counted
    from speedstats.dashboard.site import write_static_site
    from speedstats.history import checking, exporting
    from speedstats.history.connect import open_history
    from speedstats.plan.config_file import load_config

    with open_history(db) as engine:
        if format_name == "site":
            checking.check_new_runs(engine, load_config(config))
        write = {**exporting.WRITERS, "site": write_static_site}[format_name]
        print_line(f"Wrote {counted(exporting.export(engine, write, place), 'file')} to {place}.")


@click.command()
@click.argument("place", metavar="DUMP")
@db_option
def restore(place: str, db: str | None) -> None:
    """Restore a dump into an empty SQLite or PostgreSQL database.

    \b
    Example:
      speedstats history restore backup --db postgresql://USER@HOST/NAME
    """
    from speedstats.core.text import counted
    from speedstats.history import exporting
    from speedstats.history.connect import open_history

    with open_history(db, may_create=True) as engine:
        print_line(f"Restored {counted(exporting.restore(engine, place), 'run')}.")
