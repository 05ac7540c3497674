"""A table as text, before anything is known about its columns."""

from collections.abc import Mapping
from dataclasses import dataclass, field

MAX_ROWS = 1_000_000
MAX_COLUMNS = 500


@dataclass(frozen=True, kw_only=True)
class Sheet:
    titles: tuple[str, ...]
    """The titles are kept as they were written."""
    rows: tuple[tuple[int, list[str]], ...]
    """Each row has its line number, and one cell for each title."""
    delimiter: str = ","
    is_cut_short: bool = False
    """This is true if the last row lacks cells and does not end in a newline."""
    around: Mapping[str, str] = field(default_factory=dict)
    """These values, by title, are in the file but outside the table."""


@dataclass(frozen=True, kw_only=True)
class Table:
    """A sheet, with what is known about it from the tool that wrote it."""

    sheet: Sheet
    tool: str = "a table"
    keys: tuple[str, ...] = ()
    """These columns name a case, with the workload first. If there are none, they are inferred."""
    settings: tuple[str, ...] = ()
    """These columns name a case too, but only if they have more than one value in the files."""
    metrics: tuple[str, ...] = ()
    """These columns are compared unless the user chooses others."""
    units: Mapping[str, str] = field(default_factory=dict)
    """These are the units that the titles do not give."""
    has_outside_direction: bool = False
    """This is true if the tool is told the direction elsewhere, so that names say nothing of it."""
