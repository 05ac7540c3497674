"""`speedstats signal`."""

from pathlib import Path

import click

from speedstats.cli import shared_options, values
from speedstats.cli.posting import deliver, repo_option
from speedstats.cli.printing import FILE, print_line


@click.command()
@click.argument("file", type=FILE)
@repo_option
@click.option("--name", type=values.NAME, help="Keeps this job's issues apart from another's.")
@shared_options.config_option
@click.option("--dry-run", is_flag=True, help="Print what would be done, and change nothing.")
def signal(
    file: Path, repo: str | None, name: str | None, config: Path | None, dry_run: bool
) -> None:
    """Open, update or close one regression issue for each cause in a result.

    It needs GITHUB_TOKEN, and GITHUB_API_URL for GitHub Enterprise or Gitea. Exits with 0 when the
    issues are up to date, 2 on bad input or a refusal, and 3 if the forge stays unavailable.

    \b
    Example:
      speedstats diff last-night.json tonight.json --out diff.json
      speedstats signal diff.json --repo OWNER/NAME
    """
    from speedstats.diffing.comparison import load_any
    from speedstats.issues.filing import FilingOptions, file_result
    from speedstats.plan.config_file import load_config
    from speedstats.plan.options import Options

    result, settings = load_any(file, Options(config=config)), load_config(config)
    options = FilingOptions(repo=repo, name=name or "", is_dry=dry_run)
    deliver(file_result(result, settings, options, print_line))
