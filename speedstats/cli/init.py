"""The `speedstats init` command."""

import click


@click.command()
@click.argument("workloads", metavar="[WORKLOAD]...", nargs=-1)
def init(workloads: tuple[str, ...]) -> None:
    """Write a speedstats.toml that compares the merge base with the work tree.

    \b
    Example:
      speedstats init model.py:Net && speedstats compare
    """
    from speedstats.plan.init_config import write_initial_config

    click.echo(f"Wrote {click.format_filename(write_initial_config(workloads))}.")
    if not workloads:
        click.echo("It times the built-in resnet18. To time your own code, edit `workload` there.")
    click.echo("Next: speedstats compare")
