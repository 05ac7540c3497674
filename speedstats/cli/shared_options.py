"""The options that several commands share."""

from collections.abc import Callable
from typing import Any, TypeVar, get_args

import click

from speedstats.cli import completion, values
from speedstats.cli.printing import FILE, format_option
from speedstats.core.redaction import without_secrets
from speedstats.core.text import one_line
from speedstats.frameworks import EXECUTIONS, FRAMEWORKS
from speedstats.results.records import CompileMode, Dtype, Loop, Tf32, Timing

Command = TypeVar("Command", bound=Callable[..., None])


def all_of(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def side_options(role: str | None) -> Callable[[Command], Command]:
    """Make `--baseline-env` and the like, or plain `--env` for a command with one target."""
    prefix, whose = (f"--{role}-", f"the {role}") if role else ("--", "the target")
    key = role or "target"
    return all_of(
        click.option(
            f"--{key}",
            metavar="TARGET",
            multiple=True,
            callback=_keep_last,
            shell_complete=completion.targets,
            help=f"A name from speedstats.toml, {', '.join(FRAMEWORKS)}, . for the work tree, "
            "git:REV, an interpreter, a wheel, or a requirement like torch==2.13.0.",
        ),
        click.option(
            f"{prefix}env",
            f"{key}_env",
            type=values.ASSIGNMENT,
            multiple=True,
            help=f"A variable for {whose}. May be repeated.",
        ),
        click.option(
            f"{prefix}execution",
            f"{key}_execution",
            type=click.Choice(EXECUTIONS),
            help=f"How {whose} runs a module: compile is torch.compile, graph is nn.Graph.",
        ),
        click.option(
            f"{prefix}framework",
            f"{key}_framework",
            type=click.Choice(list(FRAMEWORKS)),
            help=f"The framework to measure, if {whose} has several.",
        ),
        click.option(
            f"{prefix}compile-mode",
            f"{key}_compile_mode",
            type=click.Choice(get_args(CompileMode)),
            help=f"The mode of torch.compile for {whose}, which is then compiled.",
        ),
        click.option(
            f"{prefix}package",
            f"{key}_packages",
            type=values.REQUIREMENT,
            multiple=True,
            help=f"A package to add to {whose}, such as einops==0.8.1. May be repeated.",
        ),
        *(_own_case_options(role) if role else ()),
    )


def _own_case_options(role: str) -> list[Callable[[Any], Any]]:
    return [
        click.option(
            f"--{role}-workload",
            metavar="WORKLOAD",
            shell_complete=completion.workloads,
            help=f"What the {role} runs, if the sides have different code for the same work.",
        ),
        click.option(
            f"--{role}-dtype",
            type=click.Choice(get_args(Dtype)),
            help=f"As --dtype, for the {role} alone.",
        ),
        click.option(
            f"--{role}-threads",
            type=values.count(4096),
            help=f"As --threads, for the {role} alone.",
        ),
        click.option(
            f"--{role}-param",
            f"{role}_params",
            type=values.PARAMETER,
            multiple=True,
            help=f"As --param, for the {role} alone. May be repeated.",
        ),
    ]


def _keep_last(ctx: click.Context, option: click.Parameter, given: tuple[str, ...]) -> str | None:
    if len({*given}) > 1 and not ctx.resilient_parsing:
        last = one_line(without_secrets(given[-1]))
        click.echo(
            f"Warning: {option.opts[0]} is given {len(given)} times, and only the last counts: "
            f"{last}. Use one run for each.",
            err=True,
        )
    return given[-1] if given else None


workloads_argument = click.argument(
    "workloads", metavar="[WORKLOAD]...", nargs=-1, shell_complete=completion.workloads
)
config_option = click.option(
    "--config",
    type=FILE,
    help="[default: the nearest speedstats.toml, or pyproject.toml with [tool.speedstats]]",
)
config_options = all_of(
    config_option,
    click.option(
        "--tolerance",
        type=values.PERCENT,
        help="Differences within this count as the same.  [default: 3%]",
    ),
)
min_speed_option = click.option(
    "--min-speed", type=values.SPEED, help="A gate that replaces the default one."
)
gate_options = all_of(
    click.option(
        "--max-memory",
        "max_memory_bytes",
        type=values.SIZE,
        help="A gate on the candidate's peak memory.",
    ),
    click.option("--max-time", type=values.DURATION, help="A gate on the candidate's step time."),
    click.option("--check", is_flag=True, help="Exit with 1 if the default gate fails."),
    click.option("--strict", is_flag=True, help="As --check, and an unsure gate fails too."),
)
meta_option = click.option(
    "--meta",
    type=values.NOTE,
    multiple=True,
    help="A fact to record in the result. May be repeated.",
)

case_options = all_of(
    click.option(
        "--no-install",
        "install",
        flag_value=False,
        default=True,
        help="Use only frameworks that are already there.",
    ),
    click.option(
        "--world-size",
        type=values.counts(1024),
        help="The number of ranks. Above 1, modules train with DDP.  [default: 1]",
    ),
    click.option(
        "--batch-size",
        type=values.counts(2**20),
        help="The batch size of each rank.  [default: 16,8,4,2,1]",
    ),
    click.option(
        "--image-size",
        type=values.count(2**14),
        help="An image's height and width.  [default: 64 on a CPU, else 224]",
    ),
    click.option(
        "--input-shape", type=values.SHAPE, help="The input's shape, such as 16x3x224x224."
    ),
    click.option(
        "--device",
        type=values.choices("cpu", "cuda", "xpu", "mps"),
        help="The kind of device.  [default: an accelerator that all sides see, else cpu]",
    ),
    click.option(
        "--mode",
        type=values.choices("training", "inference", "generate"),
        help="Whether a step trains, only infers, or generates text.  [default: training]",
    ),
    click.option(
        "--dtype",
        type=values.choices(*get_args(Dtype)),
        help="The floating-point type of a module.  [default: float32]",
    ),
    click.option(
        "--param",
        "params",
        type=values.PARAMETER,
        multiple=True,
        help="A value that the workload reads from its case. Repeat a name for several cases.",
    ),
    click.option(
        "--broadcast-buffers/--no-broadcast-buffers",
        default=None,
        help="Whether DDP broadcasts buffers.  [default: on]",
    ),
    config_options,
    click.option(
        "--timeout",
        "timeout_s",
        type=values.DURATION,
        default="5m",
        show_default=True,
        help="The longest wait for one reply from a worker.",
    ),
    click.option("--warmup", type=values.count(10**7), help="At least this many warm-up steps."),
    click.option(
        "--allocator",
        type=click.Choice(["steady", "system"]),
        default="steady",
        show_default=True,
        help="steady removes page faults from the times, and with them much noise.",
    ),
    click.option(
        "--threads",
        type=values.count(4096),
        help="Threads for each rank. With 1 the sides can share a core, which settles a case "
        "far sooner.  [default: all the cores, split among the ranks]",
    ),
    click.option(
        "--timing",
        type=click.Choice(get_args(Timing)),
        default="auto",
        show_default=True,
        help="auto runs both sides at once on one core wherever that is valid, and otherwise in "
        "turns. shared also makes one thread the default, and warns if a case is timed in turns. "
        "apart runs one side's processes at a time.",
    ),
    click.option(
        "--loop",
        type=click.Choice(get_args(Loop)),
        help="On an accelerator, queued keeps it busy, synced waits after each step, as for a "
        "latency, and classic times as version 0.1 did.  [default: queued]",
    ),
    click.option(
        "--tf32",
        type=click.Choice(get_args(Tf32)),
        help="Whether float32 may use TF32 on an accelerator. default leaves it to each framework."
        "  [default: off between two frameworks]",
    ),
    click.option("--verbose", is_flag=True, help="Say why each trial was as long as it was."),
)

selection_options = all_of(
    click.option(
        "--suite",
        metavar="NAME",
        shell_complete=completion.suites,
        help="One of yours, or quick, resnet50, oneflow-ci, nightly, e2e or optim. "
        "Workloads and options that you give replace its axes.",
    ),
    click.option(
        "--filter",
        "filters",
        metavar="TEXT",
        multiple=True,
        help="Only cases with AXIS=VALUE[,VALUE], or with this text in their id. May be repeated.",
    ),
    click.option(
        "--cases", "listed", type=FILE, help="Only the cases whose ids this file lists, one a line."
    ),
)
effort_options = all_of(
    click.option(
        "--budget",
        "budget_s",
        type=values.DURATION,
        help="Time for the run, after installation.  [default: 10m, or none with --trials]",
    ),
    click.option("--trials", type=values.count(2000), help="Exactly this many trials."),
    click.option("--steps", type=values.count(10**7), help="This many timed steps in a trial."),
)
better_option = click.option(
    "--better",
    type=values.matching(
        "metric=higher|lower", r".+=(higher|lower)", "Write METRIC=higher or METRIC=lower."
    ),
    multiple=True,
    help="Say which way is better for a metric. May be repeated.",
)
key_option = click.option(
    "--key",
    "keys",
    metavar="COLUMN",
    multiple=True,
    help="A column that names a case. Give it once for each, since no other is then used.",
)
metric_options = all_of(
    click.option(
        "--metric",
        "metrics",
        metavar="NAME",
        multiple=True,
        help="Judge only this metric, such as time or tokens/s. May be repeated.",
    ),
    better_option,
    click.option(
        "--extract",
        metavar="NAME=PATTERN",
        multiple=True,
        help="Take a metric from a command's output, by a regular expression. "
        "Of several matches, the mean counts. May be repeated.",
    ),
    click.option(
        "--read-stdout", is_flag=True, help="Read what a command prints as diff reads a file."
    ),
    key_option,
    click.option(
        "--startup",
        is_flag=True,
        help="Also judge the imports, the first step and compilation, cold and cached.",
    ),
)
ray_option = click.option(
    "--ray", metavar="ADDRESS", help="Spread the cases over this Ray cluster."
)
run_options = all_of(
    selection_options,
    click.option("--dry-run", is_flag=True, help="List the cases. Install and run nothing."),
    click.option(
        "--scenario",
        type=values.choices("performance", "accuracy"),
        help="Time the step, or check its numbers.  [default: performance]",
    ),
    click.option("--memory", is_flag=True, help="Measure peak memory too, in fresh processes."),
    click.option(
        "--memory-limit",
        "memory_limit_bytes",
        type=values.SIZE,
        help="End a side that holds more host memory than this, as out of memory.",
    ),
    click.option(
        "--find-batch-size",
        is_flag=True,
        help="Find the largest batch that fits, and time nothing.",
    ),
    metric_options,
    gate_options,
    effort_options,
    click.option("--seed", type=values.count(2**31, 0), help="Seeds the order of sides and cases."),
    click.option(
        "--out",
        type=FILE,
        help="Write the result JSON here, as results arrive.",
    ),
    click.option("--resume", is_flag=True, help="Go on from the result in --out, if there is one."),
    click.option("--shard", type=values.SHARD, help="Only this part of the cases. See merge."),
    ray_option,
    meta_option,
    format_option,
)
