"""github-action-benchmark's custom JSON. Its direction is in the workflow, and not in the file."""

from speedstats.formats.source import Source
from speedstats.formats.tables.sheet import Table

TOOL = "github-action-benchmark"
_REQUIRED, _FREE_TEXT = {"name", "unit", "value"}, {"range", "extra"}


def read(source: Source) -> Table | None:
    if not (source.records and source.sheet):
        return None
    is_custom = {*source.sheet.titles} - _FREE_TEXT == _REQUIRED
    table = Table(sheet=source.sheet, tool=TOOL, keys=("name",), has_outside_direction=True)
    return table if is_custom else None
