"""The options that say how to read other tools' files."""

from typing import TYPE_CHECKING, Any

import click

from speedstats.cli import values
from speedstats.cli.shared_options import all_of

if TYPE_CHECKING:
    from speedstats.formats.choices import Choices

_BETTER = values.matching(
    "metric=higher|lower", r".+=(higher|lower)", "Write METRIC=higher or METRIC=lower."
)
reading_options = all_of(
    click.option(
        "--key",
        "keys",
        metavar="COLUMN",
        multiple=True,
        help="A column that names a case. Give it once for each, since no other is then used.",
    ),
    click.option(
        "--metric",
        "metrics",
        metavar="NAME",
        multiple=True,
        help="Read only this metric or column. May be repeated.",
    ),
    click.option(
        "--better",
        type=_BETTER,
        multiple=True,
        help="Say which way is better for a metric. May be repeated.",
    ),
)


def take_choices(given: dict[str, Any]) -> "Choices":
    """Read these options, and remove them from `given`."""
    from speedstats.formats.choices import Choices

    better = dict(each.rsplit("=", 1) for each in given.pop("better"))
    return Choices(keys=given.pop("keys"), metrics=given.pop("metrics"), better=better)
