"""Reading speedstats' own result file."""

from speedstats.formats.source import Source
from speedstats.results import store
from speedstats.results.records import Result

TOOL = "speedstats"


def read(source: Source) -> Result | None:
    if source.has("format_version") or source.has("cases"):
        return store.from_document(source.document, source.path)
    return None
