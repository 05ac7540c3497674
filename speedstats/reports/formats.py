"""The report formats. Each is imported on use, so that listing them costs nothing."""

from importlib import import_module
from typing import TYPE_CHECKING

from speedstats.core.errors import InputError

if TYPE_CHECKING:
    from speedstats.results.records import Result

# Each module has `render(result) -> str`.
_MODULES = {
    "terminal": "terminal",
    "markdown": "markdown",
    "classic": "classic",
    "json": "json_text",
    "csv": "csv_text",
    "html": "html",
    "signal": "signal",
}
FORMATS = tuple(_MODULES)


def render(result: "Result", format_name: str) -> str:
    """The whole report, without colour, ending in a newline."""
    if format_name not in _MODULES:
        raise InputError(f"{format_name!r} is not a format. Choose from {', '.join(FORMATS)}.")
    text: str = import_module(f"speedstats.reports.{_MODULES[format_name]}").render(result)
    return text
