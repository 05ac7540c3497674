"""Writing to standard output, and the options that say what and where."""

import os
import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from speedstats.reports.formats import FORMATS, render

if TYPE_CHECKING:
    from speedstats.reports.terminal import Screen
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


def print_report(result: "Result", format_name: str, config: Path | None = None) -> None:
    """The terminal format adapts to standard output. The others are UTF-8 in any locale."""
    if format_name == "signal":
        from speedstats.issues.report_context import signal_report

        print_utf8(signal_report(result, config))
        return
    if format_name != "terminal":
        print_utf8(render(result, format_name))
        return
    from speedstats.reports import terminal

    click.echo(terminal.render(result, _screen()), nl=False)


def print_utf8(text: str) -> None:
    click.echo(text.encode(errors="replace"), nl=False)


def print_plain(text: str) -> None:
    """For a person, in whatever the locale can show."""
    from speedstats.reports.terminal import fitted

    click.echo(fitted(text, _screen()), nl=False)


def print_line(text: str) -> None:
    print_plain(f"{text}\n")


def _screen() -> "Screen":
    from speedstats.reports.terminal import Screen

    on_terminal, told = sys.stdout.isatty(), os.environ.get
    # In the C locale Python writes UTF-8 all the same, which such a terminal cannot show.
    is_c = (told("LC_ALL") or told("LANG")) in ("C", "POSIX") and sys.flags.utf8_mode
    is_ascii = is_c and not (told("PYTHONUTF8") or told("PYTHONIOENCODING"))
    return Screen(
        width=shutil.get_terminal_size().columns if on_terminal else None,
        colour=on_terminal and not told("NO_COLOR") and told("TERM") != "dumb",
        encoding="ascii" if is_ascii else sys.stdout.encoding or "utf-8",
    )
