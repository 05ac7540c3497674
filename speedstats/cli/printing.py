"""Writing to standard output, and the options that choose the format and the output file."""

import os
import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from speedstats.core.errors import InputError
from speedstats.reports.formats import FORMATS, render

if TYPE_CHECKING:
    from speedstats.reports.terminal import Screen
    from speedstats.results.records import Result

FILE = click.Path(path_type=Path, readable=False)
files_argument = click.argument("files", metavar="FILE...", nargs=-1, required=True, type=FILE)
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
    """Print a report. The terminal format adapts to the screen, and the others are always UTF-8."""
    if format_name == "terminal":
        from speedstats.reports import terminal

        write(terminal.render(result, _screen()))
    elif format_name == "signal":
        from speedstats.issues.report_context import signal_report

        print_utf8(signal_report(result, config))
    else:
        print_utf8(render(result, format_name))


def write(content: str | bytes) -> None:
    """Write to standard output. A failure must not exit with 1, which means that a gate failed."""
    try:
        click.echo(content, nl=False)
    except OSError as error:
        # What is left in the buffer would fail again when Python exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):  # A reader such as `head` may stop early.
            raise InputError(
                f"Cannot write to standard output: {error.strerror}. Send it somewhere else."
            ) from error


def write_line(text: str) -> None:
    write(f"{text}\n")


def print_utf8(text: str) -> None:
    write(text.encode(errors="replace"))


def print_plain(text: str) -> None:
    """Print text for a person, adapted to the terminal's width and encoding."""
    from speedstats.reports.terminal import fit_to_screen

    write(fit_to_screen(text, _screen()))


def print_line(text: str) -> None:
    print_plain(f"{text}\n")


def _screen() -> "Screen":
    from speedstats.reports.terminal import Screen

    if sys.stdout is None:
        return Screen()
    on_terminal, env = sys.stdout.isatty(), os.environ.get
    # In the C locale Python still writes UTF-8, which such a terminal cannot show.
    is_c_locale = (env("LC_ALL") or env("LANG")) in ("C", "POSIX") and sys.flags.utf8_mode
    is_ascii = is_c_locale and not (env("PYTHONUTF8") or env("PYTHONIOENCODING"))
    return Screen(
        width=shutil.get_terminal_size().columns if on_terminal else None,
        colour=on_terminal and not env("NO_COLOR") and env("TERM") != "dumb",
        encoding="ascii" if is_ascii else sys.stdout.encoding or "utf-8",
    )
