"""`speedstats merge`."""

import sys
from pathlib import Path

import click

from speedstats.cli.printing import files_argument, format_option, out_option, print_report


@click.command()
@files_argument
@out_option
@format_option
def merge(files: tuple[Path, ...], out: Path | None, format_name: str) -> None:
    """Put the results of --shard runs together.

    Exits as compare does. With a shard missing, the result is incomplete.

    \b
    Example:
      speedstats merge shard-1.json shard-2.json --out result.json
    """
    from speedstats.distributed.merging import merge_files
    from speedstats.method.outcome import EXIT_STATUSES

    result = merge_files(files, out)
    print_report(result, format_name)
    sys.exit(EXIT_STATUSES[result.outcome])
