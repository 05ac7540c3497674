"""The option and the error handling of the commands that post to GitHub or Gitea."""

import sys
from collections.abc import Coroutine
from typing import Any

import click

EXIT_UNDELIVERED = 3
repo_option = click.option(
    "--repo", metavar="OWNER/NAME", help="The repository.  [default: that of the Actions job]"
)


def deliver(work: Coroutine[Any, Any, object]) -> None:
    import asyncio

    from speedstats.github.client import Unavailable

    try:
        asyncio.run(work)
    except Unavailable as error:
        click.echo(f"Error: {error}. Run this again later; nothing will be posted twice.", err=True)
        sys.exit(EXIT_UNDELIVERED)
