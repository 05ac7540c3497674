"""`speedstats diff`."""

import os
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from speedstats.cli import shared_options, values
from speedstats.cli.alerting import db_option
from speedstats.cli.printing import FILE, format_option, out_option, print_report
from speedstats.cli.reading_options import reading_options, take_choices
from speedstats.cli.to_options import to_options
from speedstats.core.errors import InputError

if TYPE_CHECKING:
    from speedstats.diffing.comparison import Input, Request

_RUN_NAME = re.compile(r"[0-9a-fA-F]{6,64}|\d{4}-\d\d-\d\d")
_ACROSS = values.matching(
    "axis[=a,b]",
    r"\w+(=[^,]+,[^,]+)?",
    "Name an axis, and optionally its two values: device or device=cuda,xpu.",
)


class _Command(click.Command):
    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        from speedstats.formats.reading import tool_names  # The readers are slow to import.

        self.epilog = f"It reads files of {tool_names()}, and any CSV, Markdown or JSON table."
        super().format_epilog(ctx, formatter)


@click.command(cls=_Command)
@click.argument("first", metavar="[BASELINE]", type=FILE, required=False)
@click.argument("second", metavar="[CANDIDATE]", type=FILE, required=False)
@click.option(
    "--baseline", type=FILE, multiple=True, help="A file of the baseline. May be repeated."
)
@click.option(
    "--candidate", type=FILE, multiple=True, help="A file of the candidate. May be repeated."
)
@click.option("--across", type=_ACROSS, help="Pair cases that differ only on this axis.")
@reading_options
@click.option("--suite", metavar="NAME", help="Use this suite's gates.")
@shared_options.config_options
@shared_options.min_speed_option
@shared_options.gate_options
@click.option("--branch", type=values.LABEL, help="Look for runs only on this branch.")
@click.option(
    "--configuration", type=values.LABEL, help="Look for runs only of this configuration."
)
@db_option
@out_option
@shared_options.meta_option
@format_option
def diff(format_name: str, **given: Any) -> None:
    """Compare stored results.

    Each side is a file, a folder of files, or a run in the history, given by its key, commit or
    date. Several files of one side are repeats, and five or more can confirm a change. One file may
    hold both sides, as the "Speed stats" text does. If it holds one, its failures are listed.

    The exit status is the same as for compare.

    \b
    Examples:
      speedstats diff last-night.json tonight.json --check
      speedstats diff before/ after/ --key model --metric gbps --better gbps=higher
      speedstats diff 2026-03-30 1a2b3c4d
      speedstats diff cuda.csv xpu.csv --across device --format signal
    """
    from speedstats.diffing.comparison import diff as run_diff
    from speedstats.method.outcome import EXIT_STATUSES

    request = request_of(given)
    result = run_diff(request)
    print_report(result, format_name, request.options.config)
    sys.exit(EXIT_STATUSES[result.outcome])


def request_of(given: dict[str, Any]) -> "Request":
    from speedstats.diffing.comparison import Request
    from speedstats.diffing.pairing import Across

    axis, _, both = (given.pop("across") or "").partition("=")
    arguments = [(each,) for each in (given.pop("first"), given.pop("second")) if each]
    repeated = [given.pop("baseline"), given.pop("candidate")]
    # An argument stands for whichever side the options leave open.
    sides = [own or (arguments.pop(0) if arguments else ()) for own in repeated]
    if arguments or not any(sides):
        raise InputError("Give each side once: as an argument, or with --baseline and --candidate.")
    place = {name: given.pop(name) for name in ("db", "branch", "configuration")}
    return Request(
        sides=[[one for path in side for one in _inputs(path, **place)] for side in sides if side],
        across=Across(axis, tuple(filter(None, both.split(",")))) if axis else None,
        choices=take_choices(given),
        options=to_options(given),
    )


def _inputs(path: Path, db: str | None, **wanted: str | None) -> list["Input"]:
    """A name that could be a run's is looked up in the history, unless a file has it."""
    if os.path.lexists(path) or not _RUN_NAME.fullmatch(str(path)):
        return [path]
    from speedstats.history.connect import open_history
    from speedstats.history.lookup import results_for

    with open_history(db) as engine, engine.connect() as connection:
        return [*results_for(connection, str(path), **wanted)]
