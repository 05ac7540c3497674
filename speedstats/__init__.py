"""speedstats: is the candidate slower than the baseline, and how sure are we?

The names here are the whole public API. They are imported on first use, so the command starts fast.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from speedstats.core.errors import InputError
from speedstats.version import __version__ as __version__

if TYPE_CHECKING:
    from speedstats.api import compare, diff, load
    from speedstats.results.records import (
        Accelerator,
        Breakdown,
        Case,
        Cause,
        Columns,
        Fault,
        Figure,
        FunctionTime,
        Gate,
        Interval,
        Location,
        Machine,
        Measurement,
        Memory,
        Metric,
        Noise,
        Notice,
        Part,
        PlanSummary,
        Result,
        Revision,
        Settings,
        Side,
        Trial,
    )

__all__ = [
    "Accelerator",
    "Breakdown",
    "Case",
    "Cause",
    "Columns",
    "Fault",
    "Figure",
    "FunctionTime",
    "Gate",
    "InputError",
    "Interval",
    "Location",
    "Machine",
    "Measurement",
    "Memory",
    "Metric",
    "Noise",
    "Notice",
    "Part",
    "PlanSummary",
    "Result",
    "Revision",
    "Settings",
    "Side",
    "Trial",
    "compare",
    "diff",
    "load",
]

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'speedstats' has no attribute {name!r}")
        module = "speedstats.api" if name.islower() else "speedstats.results.records"
        return getattr(import_module(module), name)

    def __dir__():
        return [*__all__, "__version__"]
