"""`speedstats comment`."""

from pathlib import Path
from typing import Any

import click

from speedstats.cli import values
from speedstats.cli.posting import deliver, repo_option
from speedstats.cli.printing import files_argument, print_utf8


@click.command()
@files_argument
@repo_option
@click.option("--pr", "number", type=values.count(2**31 - 1), help="The pull request's number.")
@click.option(
    "--commit",
    type=values.COMMIT,
    help="The commit that was measured.  [default: the event's, the result's, or the head]",
)
@click.option("--name", type=values.NAME, help="Give this job its own comment and status.")
@click.option("--classic", "is_classic", is_flag=True, help='Show "Speed stats" text, not tables.')
@click.option("--only-on-problem", is_flag=True, help="Add a comment only if there is a problem.")
@click.option("--check-run", is_flag=True, help="Add a check run to the status.")
@click.option(
    "--untrusted",
    "is_untrusted",
    is_flag=True,
    help="Judge the files by the base branch's gates, and enforce none. "
    "This is always on in a workflow_run job.",
)
@click.option("--dry-run", is_flag=True, help="Print the comment, and send nothing.")
def comment(
    files: tuple[Path, ...],
    repo: str | None,
    number: int | None,
    commit: str | None,
    dry_run: bool,
    **flags: Any,
) -> None:
    """Post results on a pull request, as one comment and a commit status.

    It needs GITHUB_TOKEN. For GitHub Enterprise or Gitea, also set GITHUB_API_URL. The exit status
    is 0 once posted, whatever the outcome; 2 for bad input or a refused request; and 3 if the
    server stays unavailable.

    \b
    Example:
      speedstats comment against-main.json against-pytorch.json
    """
    from speedstats.pull_requests import from_ci
    from speedstats.pull_requests.posting import PostOptions

    sections, options = from_ci.read_sections(files), PostOptions(**flags)
    where = from_ci.Destination(repo=repo, number=number, commit=commit)
    if dry_run:
        print_utf8(from_ci.preview(sections, where, options))
    else:
        deliver(from_ci.post_results(sections, where, options, lambda s: click.echo(s, err=True)))
