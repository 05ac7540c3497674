"""`speedstats report`, and the printing of a report for every command."""

import os
import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from speedstats.reports.formats import FORMATS, render

if TYPE_CHECKING:
    from speedstats.results.records import Result

FILE = click.Path(path_type=Path, readable=False)
files_argument = click.argument(
    "files",
    metavar="FILE...",
    nargs=-1,
    required=True,
    type=FILE,
)
out_option = click.option("--out", type=FILE, help="Write the result JSON here.")
format_option = click.option(
    "--format",
    "format_name",
    type=click.Choice(FORMATS),
    default="terminal",
    show_default=True,
    help="What to write to standard output.",
)


@click.command()
@click.argument("file", type=FILE)
@format_option
def report(file: Path, format_name: str) -> None:
    """Show a saved result.

    Exits with 0 whatever the result's outcome.

    \b
    Example:
      speedstats report result.json --format markdown
    """
    from speedstats.reports import json_text
    from speedstats.results import store

    if format_name == "json":
        # Going through the records would drop the fields that this version does not know.
        print_utf8(json_text.render_document(store.load_document(file)))
    else:
        print_report(store.load(file), format_name)


def print_report(result: "Result", format_name: str, config: Path | None = None) -> None:
    """The terminal format adapts to standard output. The others are UTF-8 in any locale."""
    if format_name == "signal":
        from speedstats.workflows.signal_context import signal_report

        print_utf8(signal_report(result, config))
        return
    if format_name != "terminal":
        print_utf8(render(result, format_name))
        return
    from speedstats.reports import terminal

    on_terminal = sys.stdout.isatty()
    screen = terminal.Screen(
        width=shutil.get_terminal_size().columns if on_terminal else None,
        colour=on_terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb",
        encoding=sys.stdout.encoding or "utf-8",
    )
    click.echo(terminal.render(result, screen), nl=False)


def print_utf8(text: str) -> None:
    click.echo(text.encode(errors="replace"), nl=False)


def print_plain(text: str) -> None:
    """For a person, in whatever the locale can show."""
    from speedstats.reports.terminal import encodable

    click.echo(encodable(text, sys.stdout.encoding or "utf-8"), nl=False)


def print_line(text: str) -> None:
    print_plain(f"{text}\n")
