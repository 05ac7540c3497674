"""`speedstats diff`."""

import sys
from typing import TYPE_CHECKING, Any

import click

from speedstats.cli import shared_options, values
from speedstats.cli.printing import FILE, format_option, out_option, print_report
from speedstats.cli.to_options import to_options

if TYPE_CHECKING:
    from speedstats.diffing.comparison import Request

_ACROSS = values.matching(
    "axis[=a,b]",
    r"\w+(=[^,]+,[^,]+)?",
    "Name an axis, and optionally its two values: device or device=cuda,xpu.",
)


class _Command(click.Command):
    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        from speedstats.formats.reading import tool_names  # The readers are slow to import.

        self.epilog = f"It reads files of {tool_names()}, and plain CSV or TSV tables."
        super().format_epilog(ctx, formatter)


@click.command(cls=_Command)
@click.argument("baseline_file", type=FILE)
@click.argument("candidate_file", type=FILE, required=False)
@click.option("--across", type=_ACROSS, help="Pair cases that differ only on this axis.")
@click.option("--metric", metavar="NAME", help="Compare this metric, if a case has several.")
@click.option("--suite", metavar="NAME", help="Use this suite's gates.")
@shared_options.config_options
@shared_options.min_speed_option
@shared_options.gate_options
@out_option
@shared_options.meta_option
@format_option
def diff(format_name: str, **given: Any) -> None:
    """Compare stored results.

    Each file's format is detected from its content. One file may hold both sides, as the "Speed
    stats" text does. If a single file holds one side, its failures are listed.

    The exit status is the same as for compare.

    \b
    Examples:
      speedstats diff last-night.json tonight.json --check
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
    return Request(
        files=[file for role in ("baseline", "candidate") if (file := given.pop(f"{role}_file"))],
        across=Across(axis, tuple(filter(None, both.split(",")))) if axis else None,
        metric=given.pop("metric"),
        options=to_options(given),
    )
