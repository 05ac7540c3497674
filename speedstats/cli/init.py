"""The `speedstats init` command."""

import json
from pathlib import Path

import click

from speedstats.cli.printing import write_line

_MOST_SCRIPTS = 8


@click.command()
@click.argument("workloads", metavar="[WORKLOAD]...", nargs=-1)
@click.option("--github", is_flag=True, help="Also write a workflow that checks pull requests.")
def init(workloads: tuple[str, ...], github: bool) -> None:
    """Write a speedstats.toml that compares the merge base with the work tree.

    Without a WORKLOAD, it looks for pytest-benchmark tests and for benchmark scripts.
    With --github, a configuration that exists already is kept. No file is ever overwritten.

    \b
    Example:
      speedstats init model.py:Net && speedstats compare
    """
    from speedstats.plan import init_workflow
    from speedstats.plan.config_file import find_config

    workflow = init_workflow.free_path() if github else None
    if not github or workloads or not find_config(Path.cwd()):
        _write_config(workloads)
    if workflow:
        action = init_workflow.write(workflow)
        write_line(f"Wrote {click.format_filename(workflow)}.")
        if action == init_workflow.PLACEHOLDER:
            write_line(
                "In that file, replace OWNER by the account that hosts speedstats, and the zeros "
                "by the hash of the speedstats commit that you want to use."
            )
    write_line("Next: speedstats compare")


def _write_config(workloads: tuple[str, ...]) -> None:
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
