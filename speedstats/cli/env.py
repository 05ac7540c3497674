"""`speedstats env`: the environments that speedstats installed."""

import click

from speedstats.cli.printing import write_line


@click.group(invoke_without_command=True)
@click.pass_context
def env(context: click.Context) -> None:
    """List or remove the environments that speedstats installed.

    \b
    Examples:
      speedstats env
      speedstats env remove torch==2.13.0
    """
    if context.invoked_subcommand is None:
        context.invoke(list_)


@env.command("list")
def list_() -> None:
    """List each environment's spec, versions, size and last use.

    \b
    Example:
      speedstats env list
    """
    from speedstats.targets.inventory import listing

    write_line(listing())


@env.command()
@click.argument("names", metavar="[NAME|SPEC]...", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Remove every environment.")
def remove(names: tuple[str, ...], everything: bool) -> None:
    """Remove environments, except those that a run is using.

    \b
    Examples:
      speedstats env remove oneflow
      speedstats env remove --all
    """
    from speedstats.targets import cache, inventory

    if bool(names) == everything:
        raise click.UsageError("Give either --all, or names or specs from `speedstats env`.")
    chosen = cache.environments() if everything else inventory.select(names)
    if not chosen:
        write_line("Nothing to remove.")
    inventory.remove(chosen, say=write_line)
