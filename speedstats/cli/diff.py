"""`speedstats diff`."""

import sys
from pathlib import Path
from typing import Any

import click

from speedstats.cli import measuring, values
from speedstats.cli.report import FILE, format_option, print_report

_ACROSS = values.matching(
    "axis[=a,b]",
    r"\w+(=[^,]+,[^,]+)?",
    "Name an axis, and perhaps its two values: device or device=cuda,xpu.",
)


@click.command()
@click.argument("baseline_file", type=FILE)
@click.argument("candidate_file", type=FILE, required=False)
@click.option("--across", type=_ACROSS, help="Line up cases that differ only on this axis.")
@click.option("--metric", metavar="NAME", help="The one to compare, where a case has several.")
@click.option("--suite", metavar="NAME", help="Use this suite's gates.")
@measuring.config_options
@measuring.min_speed_option
@measuring.gate_options
@click.option("--out", type=FILE, help="Write the result JSON here.")
@measuring.meta_option
@format_option
def diff(
    baseline_file: Path,
    candidate_file: Path | None,
    across: str | None,
    metric: str | None,
    format_name: str,
    **given: Any,
) -> None:
    """Compare stored results.

    It reads the files of speedstats, TorchBench, PyTorch's compiler benchmarks and HUD,
    pytest-benchmark, pyperf, Google Benchmark and hyperfine, and plain CSV or TSV tables. One file
    may hold both sides, as the "Speed stats" text does. If it does not, its failures are listed.

    Exits as compare does.

    \b
    Examples:
      speedstats diff last-night.json tonight.json --check
      speedstats diff cuda.csv xpu.csv --across device --format signal
    """
    from speedstats.judge.outcome import EXIT_STATUSES
    from speedstats.workflows.diff import Request
    from speedstats.workflows.diff import diff as run_diff
    from speedstats.workflows.pairing import Across

    axis, _, both = (across or "").partition("=")
    request = Request(
        files=[file for file in (baseline_file, candidate_file) if file],
        across=Across(axis, tuple(filter(None, both.split(",")))) if axis else None,
        metric=metric,
        options=measuring.to_options(given),
    )
    result = run_diff(request)
    print_report(result, format_name, request.options.config)
    sys.exit(EXIT_STATUSES[result.outcome])
