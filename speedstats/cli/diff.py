"""`speedstats diff`."""

import sys
from typing import TYPE_CHECKING, Any

import click

from speedstats.cli import measuring, values
from speedstats.cli.printing import FILE, format_option, out_option, print_report

if TYPE_CHECKING:
    from speedstats.diffing.comparison import Request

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
@out_option
@measuring.meta_option
@format_option
def diff(format_name: str, **given: Any) -> None:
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
        options=measuring.to_options(given),
    )
