"""`speedstats calibrate`."""

import sys
from typing import Any

import click

from speedstats.cli import measuring, values


@click.command()
@click.argument("workload", required=False)
@measuring.side_options(None)
@measuring.case_options
@click.option("--budget", "budget_s", type=values.DURATION, default="10m", show_default=True)
@click.option(
    "--format",
    "format_name",
    type=click.Choice(["terminal", "json"]),
    default="terminal",
    show_default=True,
)
def calibrate(workload: str | None, format_name: str, **given: Any) -> None:
    """Find the false-alarm rate here, the smallest slowdown seen, and the time that takes.

    It compares one case with itself, at batch size 1 unless told otherwise, and then with an
    injected slowdown.

    \b
    Example:
      speedstats calibrate model.py:build --batch-size 8 --budget 5m
    """
    import msgspec

    from speedstats.calibrate.experiment import calibrate as run_calibration
    from speedstats.calibrate.text import render
    from speedstats.run.progress import Progress

    target = measuring.take_side("target", given)
    given["workloads"] = (workload,) if workload else ()
    found = run_calibration(measuring.to_options(given, candidate=target), Progress(sys.stderr))
    if format_name == "json":
        click.echo(msgspec.json.format(msgspec.json.encode(found)))
    else:
        click.echo(render(found), nl=False)
