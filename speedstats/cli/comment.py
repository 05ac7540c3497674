"""`speedstats comment`."""

from pathlib import Path

import click

from speedstats.cli import values
from speedstats.cli.delivering import deliver, repo_option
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
@click.option("--name", type=values.NAME, help="Keeps this job's comment and status apart.")
@click.option("--classic", is_flag=True, help='Show the "Speed stats" text in place of tables.')
@click.option("--only-on-problem", is_flag=True, help="Start no comment while all is well.")
@click.option("--check-run", is_flag=True, help="Add a check run to the status.")
@click.option(
    "--untrusted",
    is_flag=True,
    help="The files are a stranger's: use the base branch's gates, as advice. "
    "A workflow_run job always does.",
)
@click.option("--dry-run", is_flag=True, help="Print the comment, and send nothing.")
def comment(
    files: tuple[Path, ...],
    repo: str | None,
    number: int | None,
    commit: str | None,
    name: str | None,
    classic: bool,
    only_on_problem: bool,
    check_run: bool,
    untrusted: bool,
    dry_run: bool,
) -> None:
    """Post results on a pull request, as one comment and a commit status.

    It needs GITHUB_TOKEN, and for GitHub Enterprise or Gitea, GITHUB_API_URL. Exits with 0 once
    delivered, whatever the outcome; 2 on bad input or a refusal; 3 if the forge stays unavailable.

    \b
    Example:
      speedstats comment against-main.json against-pytorch.json
    """
    from speedstats.pull_requests.from_ci import Address, post_results, preview, read_sections
    from speedstats.pull_requests.posting import Manner

    sections, address = read_sections(files), Address(repo=repo, number=number, commit=commit)
    manner = Manner(
        name=name,
        is_untrusted=untrusted,
        is_classic=classic,
        only_on_problem=only_on_problem,
        check_run=check_run,
    )
    if dry_run:
        print_utf8(preview(sections, address, manner))
        return
    deliver(post_results(sections, address, manner, lambda text: click.echo(text, err=True)))
