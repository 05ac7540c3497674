"""The options that say how to read other tools' files."""

from typing import TYPE_CHECKING, Any

import click

from speedstats.cli.shared_options import all_of, better_option, key_option

if TYPE_CHECKING:
    from speedstats.formats.choices import Choices

reading_options = all_of(
    key_option,
    click.option(
        "--metric",
        "metrics",
        metavar="NAME",
        multiple=True,
        help="Read only this metric or column. May be repeated.",
    ),
    better_option,
)


def take_choices(given: dict[str, Any]) -> "Choices":
    """Read these options, and remove them from `given`."""
    from speedstats.formats.choices import Choices

    better = dict(each.rsplit("=", 1) for each in given.pop("better"))
    return Choices(keys=given.pop("keys"), metrics=given.pop("metrics"), better=better)
