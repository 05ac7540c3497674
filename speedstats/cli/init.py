"""The `speedstats init` command."""

import json

import click

from speedstats.cli.printing import write_line

_MOST_SCRIPTS = 8


@click.command()
@click.argument("workloads", metavar="[WORKLOAD]...", nargs=-1)
def init(workloads: tuple[str, ...]) -> None:
    """Write a speedstats.toml that compares the merge base with the work tree.

    Without a WORKLOAD, it looks for pytest-benchmark tests and for benchmark scripts.

    \b
    Example:
      speedstats init model.py:Net && speedstats compare
    """
    from speedstats.core.text import one_line
    from speedstats.plan.init_config import STAND_IN, write_initial_config

    written = write_initial_config(workloads)
    write_line(f"Wrote {click.format_filename(written.path)}.")
    if written.proposed:
        found = ", ".join(written.proposed)
        write_line(one_line(f"It runs the pytest-benchmark tests that you have: {found}"))
    elif not workloads:
        write_line(
            f"Warning: no pytest-benchmark test was found, so it times the built-in {STAND_IN}, "
            "which is none of your code. Put your own in `workload` there."
        )
    if written.scripts:
        write_line("These scripts may be benchmarks. To time one, add it to `workload`:")
        for each in written.scripts[:_MOST_SCRIPTS]:
            write_line(f"  {one_line(json.dumps(each, ensure_ascii=False))}")
    write_line("Next: speedstats compare")
