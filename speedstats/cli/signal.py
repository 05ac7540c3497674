"""`speedstats signal`."""

from pathlib import Path

import click

from speedstats.cli import measuring, values
from speedstats.cli.delivering import deliver, repo_option
from speedstats.cli.printing import FILE, print_line


@click.command()
@click.argument("file", type=FILE)
@repo_option
@click.option("--name", type=values.NAME, help="Keeps this job's issues apart from another's.")
@measuring.config_option
@click.option("--dry-run", is_flag=True, help="Print what would be done, and change nothing.")
def signal(
    file: Path, repo: str | None, name: str | None, config: Path | None, dry_run: bool
) -> None:
    """Open, update or close one regression issue for each cause in a result.

    It needs GITHUB_TOKEN, and for GitHub Enterprise or Gitea, GITHUB_API_URL. Exits with 0 once
    delivered, whatever the outcome; 2 on bad input or a refusal; 3 if the forge stays unavailable.

    \b
    Example:
      speedstats diff last-night.json tonight.json --out diff.json
      speedstats signal diff.json --repo OWNER/NAME
    """
    from speedstats.diffing.comparison import load_any
    from speedstats.issues.filing import Filing, file_signals
    from speedstats.plan.config_file import load_config
    from speedstats.plan.options import Options

    result, settings = load_any(file, Options(config=config)), load_config(config)
    filing = Filing(repo=repo, name=name or "", is_dry=dry_run)
    deliver(file_signals(result, settings, filing, print_line))
