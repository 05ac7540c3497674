"""Finding a warning in a case or a result."""

from speedstats.results.records import Case, Result


def has_warning(record: Case | Result, code: str) -> bool:
    """Go by the code, since a stored warning keeps the words of the release that wrote it."""
    return bool(record.warnings) and any(warning.code == code for warning in record.warnings)
