"""`speedstats bisect`."""

import sys
from typing import Any

import click

from speedstats.cli import shared_options
from speedstats.cli.printing import FILE, print_plain
from speedstats.cli.to_options import to_options


@click.command()
@click.argument("good")
@click.argument("bad")
@shared_options.workloads_argument
@click.option(
    "--versions", metavar="V[,V...]", help="Search these versions or targets, oldest first."
)
@click.option("--package", default="torch", show_default=True, help="The package of --versions.")
@shared_options.selection_options
@shared_options.case_options
@shared_options.effort_options
@click.option(
    "--out", type=FILE, default="speedstats-bisect.json", show_default=True, help="Save steps here."
)
@click.option("--resume", is_flag=True, help="Continue from the steps saved in --out.")
def bisect(good: str, bad: str, versions: str | None, package: str, **given: Any) -> None:
    """Find the commit or version that made a case slower, or made it fail.

    It compares GOOD with BAD, bisects the worst case, and confirms the culprit on fresh trials.
    --budget applies to each comparison. Exits with 0 if a culprit is confirmed, otherwise with 1.

    \b
    Examples:
      speedstats bisect v1.4 main model.py:build --batch-size 8
      speedstats bisect 2.11.0 2.14.1 resnet18 --versions 2.12.0,2.13.0,2.14.0
    """
    from speedstats.bisect.builds import commits_between, versions_between
    from speedstats.bisect.search import Bisector
    from speedstats.bisect.text import render
    from speedstats.run.progress import Progress

    progress = Progress(sys.stderr)
    if versions is None:
        builds = commits_between(good, bad, progress)
    else:
        builds = versions_between(good, bad, versions.replace(",", " ").split(), package)
    found = Bisector(builds, to_options(given), progress).run()
    print_plain(render(found, builds))
    sys.exit(int(found.conclusion != "culprit"))
