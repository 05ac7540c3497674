"""`speedstats run`."""

from typing import Any

import click

from speedstats.cli import shared_options
from speedstats.cli.measuring import list_cases, measure_and_report
from speedstats.cli.to_options import take_side, to_options


@click.command()
@shared_options.workloads_argument
@shared_options.side_options(None)
@shared_options.case_options
@shared_options.run_options
def run(format_name: str, dry_run: bool, **given: Any) -> None:
    """Time one target, torch by default, with nothing to compare it to.

    \b
    Example:
      speedstats run resnet50 --target oneflow --batch-size 1 --max-time 600ms
    """
    target = take_side("target", given)
    options = to_options(given, baseline=None, candidate=target)
    (list_cases if dry_run else measure_and_report)(options, format_name)
