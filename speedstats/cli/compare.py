"""`speedstats compare`."""

from typing import Any

import click

from speedstats.cli import measuring, values


@click.command()
@click.argument("workloads", metavar="[WORKLOAD]...", nargs=-1)
@measuring.side_options("baseline")
@measuring.side_options("candidate")
@measuring.case_options
@click.option(
    "--same-work",
    type=click.Choice(["require", "warn", "off"]),
    help="What to do if the sides compute different things.  "
    "[default: require, or warn if the workload's source differs]",
)
@click.option("--min-speed", type=values.SPEED, help="A gate that replaces the default one.")
@measuring.run_options
def compare(format_name: str, **given: Any) -> None:
    """Time the same work under two targets, and say which is slower.

    WORKLOAD is resnet50 (the default), FILE.py:NAME or package.module:NAME. With no side option,
    the baseline is torch and the candidate oneflow. Otherwise an omitted target copies the other.

    Exits with 0 if no enforced gate failed, 1 if one did, 2 on bad input, and 3 on a new failure,
    a mismatch or an incomplete run.

    \b
    Examples:
      speedstats compare --world-size 2
      speedstats compare model.py:build --baseline torch==2.13.0 --candidate torch --check
    """
    sides = {role: measuring.take_side(role, given) for role in ("baseline", "candidate")}
    measuring.measure_and_report(measuring.to_options(given, **sides), format_name)
