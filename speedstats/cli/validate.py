"""The `speedstats validate` command."""

from pathlib import Path

import click

from speedstats.cli.printing import files_argument, write_line
from speedstats.core.errors import InputError


@click.command()
@files_argument
def validate(files: tuple[Path, ...]) -> None:
    """Check result files against the schema.

    Prints the JSON path of each problem. The exit status is 2 if any file is invalid.

    \b
    Example:
      speedstats validate result.json
    """
    from speedstats.results.store import load

    faults = []
    for file in files:
        try:
            load(file)
        except InputError as error:
            faults.append(str(error))
        else:
            write_line(f"{click.format_filename(file)} is valid.")
    if faults:
        raise InputError("\n\n".join(faults))
