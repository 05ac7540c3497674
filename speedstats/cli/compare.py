"""`speedstats compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from speedstats.cli import shared_options, values
from speedstats.cli.measuring import list_cases, measure_and_report
from speedstats.cli.to_options import take_side, to_options
from speedstats.frameworks import EXECUTIONS

if TYPE_CHECKING:
    from speedstats.plan.options import Options


@click.command()
@shared_options.workloads_argument
@shared_options.side_options("baseline")
@shared_options.side_options("candidate")
@shared_options.case_options
@click.option(
    "--execution",
    type=values.choices(*EXECUTIONS),
    help="How both sides run a module.  [default: eager]",
)
@click.option(
    "--same-work",
    type=click.Choice(["require", "warn", "off"]),
    help="What to do if the sides compute different things.  "
    "[default: require, or warn if the workload's source differs]",
)
@shared_options.min_speed_option
@click.option("--profile", is_flag=True, help="Profile every slower case, and save traces.")
@click.option(
    "--traces",
    type=click.Path(path_type=Path, readable=False),
    default="speedstats-traces",
    show_default=True,
    help="The folder for --profile's traces.",
)
@shared_options.run_options
def compare(format_name: str, dry_run: bool, **given: Any) -> None:
    """Time the same work under two targets, and say which is slower.

    WORKLOAD is resnet18, resnet50 (the default), mobilenet_v2, vit_tiny, gpt_mini, image_loader,
    torchvision:NAME, timm:NAME, hf:NAME, FILE.py:NAME, package.module:NAME, FILE.onnx,
    'cmd:COMMAND' or 'pytest:ARGUMENTS'. With no side in the options or in speedstats.toml, the
    baseline is torch and the candidate oneflow. Otherwise an omitted target copies the other, but
    jax and onnxruntime are compared with the framework that the workload is written for.

    Two promises hold for a report of any size. A change under half the tolerance fails it at most
    1% of the time. A slowdown beyond the tolerance passes it at most 1% of the time. Between the
    two, either may happen. Each case stops as soon as its gate is settled.

    Exits with 0 if no enforced gate failed, 1 if one did, 2 on bad input, and 3 on a new failure,
    a mismatch or an incomplete run.

    \b
    Examples:
      speedstats compare --world-size 2
      speedstats compare resnet18 --candidate onnxruntime
      speedstats compare resnet18 --candidate-dtype bfloat16
      speedstats compare model.py:build --baseline torch==2.13.0 --candidate torch --check
      speedstats compare model.py:build --baseline git:main --candidate . --profile
      speedstats compare 'pytest:benchmarks/ -k clone' --baseline git:main --candidate .
      speedstats compare 'cmd:python bench.py --json {out}.json' --baseline git:main --candidate .
    """
    (list_cases if dry_run else measure_and_report)(options_of(given), format_name)


def options_of(given: dict[str, Any]) -> "Options":
    sides = {role: take_side(role, given) for role in ("baseline", "candidate")}
    return to_options(given, **sides)
