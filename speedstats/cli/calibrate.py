"""`speedstats calibrate`."""

import sys
from typing import Any

import click

from speedstats.cli import shared_options, values
from speedstats.cli.printing import write
from speedstats.cli.to_options import take_side, to_options


@click.command()
@click.argument("workload", required=False)
@shared_options.side_options(None)
@shared_options.case_options
@click.option("--budget", "budget_s", type=values.DURATION, default="10m", show_default=True)
@click.option(
    "--format",
    "format_name",
    type=click.Choice(["terminal", "json"]),
    default="terminal",
    show_default=True,
    help="What to write to standard output.",
)
def calibrate(workload: str | None, format_name: str, **given: Any) -> None:
    """Measure how small a slowdown this machine can detect, and how fast.

    It compares one case with itself to find the rate of false alarms, and then with an injected
    slowdown. The batch size is 1 by default.

    \b
    Example:
      speedstats calibrate model.py:build --batch-size 8 --budget 5m
    """
    import msgspec

    from speedstats.calibrate.experiment import calibrate as run_calibration
    from speedstats.calibrate.text import render
    from speedstats.run.progress import Progress

    target = take_side("target", given)
    given["workloads"] = (workload,) if workload else ()
    found = run_calibration(to_options(given, candidate=target), Progress(sys.stderr))
    if format_name == "json":
        write(msgspec.json.format(msgspec.json.encode(found)) + b"\n")
    else:
        write(render(found))
