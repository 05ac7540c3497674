"""What the commands that write to a forge share."""

import sys
from collections.abc import Coroutine
from typing import Any

import click

EXIT_UNDELIVERED = 3
repo_option = click.option(
    "--repo", metavar="OWNER/NAME", help="By default, that of the Actions job."
)


def deliver(work: Coroutine[Any, Any, object]) -> None:
    import asyncio

    from speedstats.github.client import Unavailable

    try:
        asyncio.run(work)
    except Unavailable as error:
        click.echo(f"Error: {error}. Run this again later; it will double nothing.", err=True)
        sys.exit(EXIT_UNDELIVERED)
