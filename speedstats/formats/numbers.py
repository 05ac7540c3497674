"""Numbers in a table's cells, with a decimal point or a decimal comma."""

import re
from collections.abc import Iterable

from speedstats.core.errors import InputError

_CELL = re.compile(
    r"([-+]?(?:\d|[.,]\d)(?:[\d.,]|[ '\u00a0\u202f](?=\d{3}))*(?:[eE][-+]?\d+)?)"
    r"\s*(?:(?:±|\+/?-)\s*[\d.,]+\s*)?((?:[^\W\d]|[%/])\S*)?"
)
_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = {
    mark: re.compile(rf"[-+]?(\d*|[1-9]\d{{0,2}}({group}\d{{3}})+)([{mark}]\d*)?([eE][-+]?\d+)?")
    for mark, group in {".": "[, '\u00a0\u202f]", ",": "[. '\u00a0\u202f]"}.items()
}


def decimal_mark(cells: Iterable[str], delimiter: str) -> str:
    """One for the whole file, since `1,234` alone could be either of two numbers."""
    doubtful = []
    for cell in cells:
        if (match := _CELL.fullmatch(cell)) and ("," in match[1] or "." in match[1]):
            if _EITHER.fullmatch(match[1]):
                doubtful.append(match[1])
            elif fitting := [mark for mark, form in _GROUPED.items() if form.fullmatch(match[1])]:
                return fitting[0]
    # A file with commas between its cells has decimal points, and one with semicolons, commas.
    unlikely = {"\t": ",", ";": "."}.get(delimiter, "\0")
    if odd := next((each for each in doubtful if unlikely in each), None):
        raise InputError(
            f"{odd} may have a decimal {'comma' if ',' in odd else 'point'} or a thousands "
            "separator. Save the table with commas, decimal points and no separators."
        )
    return "," if doubtful and delimiter == ";" else "."


def parse_number(cell: str, mark: str) -> tuple[float, str] | None:
    """The number and the unit after it. None for text, such as a status."""
    if not re.match(r"[-+]?[.,]?\d", cell):
        return None
    match = _CELL.fullmatch(cell)
    if not match or not _GROUPED[mark].fullmatch(match[1]):
        raise InputError(
            f"{cell[:50]!r} is not a number with the decimal mark {mark!r}, which the file uses. "
            "Mend it."
        )
    digits = re.sub(rf"[^\deE+\-{mark}]", "", match[1]).replace(",", ".")
    return float(digits), match[2] or ""
