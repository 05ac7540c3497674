"""The table of report formats. A format is imported on first use, to keep start-up fast."""

from importlib import import_module
from typing import TYPE_CHECKING

from speedstats.core.errors import InputError

if TYPE_CHECKING:
    from speedstats.results.records import Result

# To add a format, write a module here with `render(result) -> str` and add one line for it.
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
    """Return the whole report, without colour and ending in a newline."""
    if format_name not in _MODULES:
        raise InputError(f"{format_name!r} is not a format. Choose from {', '.join(FORMATS)}.")
    text: str = import_module(f"speedstats.reports.{_MODULES[format_name]}").render(result)
    return text
