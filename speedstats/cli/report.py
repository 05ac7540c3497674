"""`speedstats report`."""

from pathlib import Path

import click

from speedstats.cli.printing import FILE, format_option, print_report, print_utf8


@click.command()
@click.argument("file", type=FILE)
@format_option
def report(file: Path, format_name: str) -> None:
    """Show a saved result.

    Exits with 0 whatever the result's outcome.

    \b
    Example:
      speedstats report result.json --format markdown
    """
    from speedstats.reports import json_text
    from speedstats.results import store

    if format_name == "json":
        # Going through the records would drop the fields that this version does not know.
        print_utf8(json_text.render_document(store.load_document(file)))
    else:
        print_report(store.load(file), format_name)
