"""Numbers in a table's cells, with a decimal point or a decimal comma."""

import re
from collections.abc import Iterable

from speedstats.core.errors import InputError

_CELL = re.compile(
    r"([-+]?(?:\d|[.,]\d)(?:[\d.,]|[ '\u00a0\u202f](?=\d{3}))*(?:[eE][-+]?\d+)?)"
    r"\s*(?:(?:±|\+/?-)\s*[\d.,]+\s*)?((?:[^\W\d]|[%/])\S*)?"
)
_AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = {
    mark: re.compile(rf"[-+]?(\d*|[1-9]\d{{0,2}}({group}\d{{3}})+)([{mark}]\d*)?([eE][-+]?\d+)?")
    for mark, group in {".": "[, '\u00a0\u202f]", ",": "[. '\u00a0\u202f]"}.items()
}


def decimal_mark(cells: Iterable[str], delimiter: str) -> str:
    """Choose one decimal mark for the whole file, because `1,234` alone is ambiguous."""
    ambiguous = []
    for cell in cells:
        if (match := _CELL.fullmatch(cell)) and ("," in match[1] or "." in match[1]):
            if _AMBIGUOUS.fullmatch(match[1]):
                ambiguous.append(match[1])
            elif fitting := [mark for mark, form in _GROUPED.items() if form.fullmatch(match[1])]:
                return fitting[0]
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
    if not re.match(r"[-+]?[.,]?\d", cell):
        return None
    match = _CELL.fullmatch(cell)
    if not match or not _GROUPED[mark].fullmatch(match[1]):
        raise InputError(
            f"{cell[:50]!r} is not a number with the decimal mark {mark!r}, which the file uses. "
            "Fix that cell."
        )
    digits = re.sub(rf"[^\deE+\-{mark}]", "", match[1]).replace(",", ".")
    return float(digits), match[2] or ""
