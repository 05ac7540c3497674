"""Numbers in a table's cells. A cell may add a margin and a unit, as in `1,250.5 ± 3.1 ms`."""

import re
from collections.abc import Iterable

from babel import Locale
from babel.numbers import parse_decimal

from speedstats.core.errors import InputError
from speedstats.core.units import is_known_unit

CELL = re.compile(
    r"([-+]?(?:\d|[.,]\d)(?:[\d.,]|[ '\u2019\u00a0\u202f](?=\d{3}))*(?:[eE][-+]?\d+)?)"
    r"\s*(?:(?:±|\+/?-)\s*[\d.,]+\s*)?((?:[^\W\d]|[%/])\S*)?"
)
_STARTS_AS_A_NUMBER = re.compile(r"[-+]?[.,]?\d")
_VERSION = re.compile(r"\d+\.\d\d?\.\d+")
_GROUPING_SPACE = re.compile(r"[ '\u2019\u00a0\u202f]")
_LOCALES = {".": Locale("en"), ",": Locale("de")}


def is_quantity(cell: str) -> bool:
    """Tell whether a cell is a number, alone or with a unit. `7B`, `4bit` and `2.1.0` are words."""
    if not (match := CELL.fullmatch(cell)) or _VERSION.fullmatch(cell):
        return False
    unit = match[2] or ""
    return is_known_unit(unit) if len(unit) > 1 else unit.upper() not in ("K", "M", "B", "T", "D")


def decimal_mark(cells: Iterable[str], delimiter: str) -> str:
    """Choose one decimal mark for the whole file, because `1,234` alone is ambiguous."""
    ambiguous = []
    for match in filter(None, map(CELL.fullmatch, cells)):
        if "." in match[1] or "," in match[1]:
            fitting = [mark for mark in _LOCALES if _number(match[1], mark) is not None]
            if len(fitting) == 1:
                return fitting[0]
            ambiguous += [match[1]] if fitting else []
    # Commas between cells imply decimal points. Semicolons between cells imply decimal commas.
    unlikely = {"\t": ",", ";": "."}.get(delimiter, "\0")
    if odd := next((each for each in ambiguous if unlikely in each), None):
        raise InputError(
            f"{odd} may have a decimal {'comma' if ',' in odd else 'point'} or a thousands "
            "separator. Save the table with commas, decimal points and no separators."
        )
    return "," if ambiguous and delimiter == ";" else "."


def parse_number(cell: str, mark: str) -> tuple[float, str] | None:
    """Return the number and the unit after it, or None for text such as a status."""
    if not _STARTS_AS_A_NUMBER.match(cell):
        return None
    match = CELL.fullmatch(cell)
    if not match or (number := _number(match[1], mark)) is None:
        raise InputError(
            f"{cell[:50]!r} is not a number with the decimal mark {mark!r}, which the file uses. "
            "Fix that cell."
        )
    return number, match[2] or ""


def _number(text: str, mark: str) -> float | None:
    try:
        return float(parse_decimal(_GROUPING_SPACE.sub("", text), _LOCALES[mark], strict=True))
    except (ValueError, ArithmeticError):
        return None
