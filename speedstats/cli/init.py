"""The `speedstats init` command."""

import click

from speedstats.cli.printing import write_line


@click.command()
@click.argument("workloads", metavar="[WORKLOAD]...", nargs=-1)
def init(workloads: tuple[str, ...]) -> None:
    """Write a speedstats.toml that compares the merge base with the work tree.

    \b
    Example:
      speedstats init model.py:Net && speedstats compare
    """
    from speedstats.plan.init_config import write_initial_config

    write_line(f"Wrote {click.format_filename(write_initial_config(workloads))}.")
    if not workloads:
        write_line("It times the built-in resnet18. To time your own code, edit `workload` there.")
    write_line("Next: speedstats compare")
