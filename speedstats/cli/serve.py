"""`speedstats serve`."""

from pathlib import Path
from typing import Any

import click

from speedstats.cli import shared_options, values
from speedstats.core.errors import InputError
from speedstats.core.secret_env import SECRETS

_FOLDER = click.Path(path_type=Path, readable=False, resolve_path=True)


@click.command()
@click.option(
    "--repo",
    "repos",
    metavar="OWNER/NAME",
    multiple=True,
    envvar="SPEEDSTATS_REPOS",
    help="A repository whose pull requests to measure. May be repeated.",
)
@click.option(
    "--name",
    type=values.NAME,
    envvar="SPEEDSTATS_NAME",
    help="Give this service its own comment and status.",
)
@click.option(
    "--trust-bot",
    "trusted_bots",
    metavar="LOGIN",
    multiple=True,
    envvar="SPEEDSTATS_TRUSTED_BOTS",
    help="Run this bot's pull requests without approval, as for dependabot[bot]. May be repeated.",
)
@click.option("--run-as", metavar="USER", help="Run pull requests' code as this user. Needs root.")
@click.option(
    "--sandbox", metavar="COMMAND", help="Run their code through this command. {job} is its folder."
)
@click.option(
    "--trust-pr-code",
    "trusts_pr_code",
    is_flag=True,
    help="Run their code with the service's rights.",
)
@click.option(
    "--pass-env",
    "passed_variables",
    metavar="NAME",
    multiple=True,
    help="An environment variable to pass to jobs. May be repeated.",
)
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=values.count(65535, least=0), default=8750, show_default=True)
@click.option(
    "--url",
    type=values.URL,
    default="",
    envvar="SPEEDSTATS_URL",
    help="The service's public URL, for links in comments.",
)
@click.option("--public", "is_public", is_flag=True, help="Show the pages to anyone, without logs.")
@shared_options.ray_option
@shared_options.config_option
@click.option("--data", type=_FOLDER, help="The service's private folder.")
@click.option("--work", type=_FOLDER, help="Where jobs run.  [default: the temporary folder]")
@click.option(
    "--db",
    metavar="URL",
    help="A PostgreSQL URL or an SQLite file.  [default: SPEEDSTATS_DB, or a file in --data]",
)
@click.option(
    "--timeout",
    "timeout_s",
    type=values.DURATION,
    default="6h",
    show_default=True,
    help="The time limit for one comparison, including builds.",
)
def serve(
    repos: tuple[str, ...],
    data: Path | None,
    work: Path | None,
    db: str | None,
    config: Path | None,
    **given: Any,
) -> None:
    """Show the history's dashboard and, with --repo, measure pull requests from their webhooks.

    It prints the link that opens the dashboard. SPEEDSTATS_UPLOAD_TOKEN lets CI machines add runs,
    and SPEEDSTATS_API_TOKEN gives access to /metrics and /jobs.

    --repo needs SPEEDSTATS_WEBHOOK_SECRET, and either GITHUB_TOKEN or both GITHUB_APP_ID and
    GITHUB_APP_KEY_FILE. GITHUB_API_URL names GitHub Enterprise or Gitea.

    \b
    Examples:
      speedstats serve
      speedstats serve --repo OWNER/NAME --run-as speedstats-job
    """
    import asyncio
    import logging
    import tempfile

    from speedstats.core.paths import data_dir
    from speedstats.database.engine import parse_url
    from speedstats.github.repo import checked_name
    from speedstats.history.connect import database_url
    from speedstats.plan.config import Config
    from speedstats.plan.config_file import load_config
    from speedstats.service.serve import serve as run_service
    from speedstats.service.settings import Settings, read_forge_access

    if repos and db and ((url := parse_url(db)).password or "password" in url.query):
        raise InputError("A job could read a password in --db. Put the URL in SPEEDSTATS_DB.")
    if passed := {*SECRETS}.intersection(given["passed_variables"]):
        raise InputError(f"{min(passed)} is the service's secret. Remove it from --pass-env.")
    data = data or data_dir()
    settings = Settings(
        repos=frozenset(checked_name(name).casefold() for name in repos),
        data=data,
        work=work or Path(tempfile.gettempdir()).resolve(),
        database=database_url(db, data),
        **given,
    )
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("speedstats").setLevel(logging.INFO)
    # Only the mutes are used. With --repo, a configuration is read only if --config names it.
    history_config = load_config(config) if config or not repos else Config()
    asyncio.run(run_service(settings, read_forge_access() if repos else None, history_config))
