"""Any table that no other reader claims: CSV, TSV, Markdown, or JSON records."""

from speedstats.formats.source import Source
from speedstats.formats.tables.sheet import Table

TOOL = "a table"


def read(source: Source) -> Table | None:
    return Table(sheet=source.sheet) if source.sheet else None
