"""One file's table by columns, with the roles that its titles and cells settle on their own."""

import contextlib
import functools
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from speedstats.core.dates import parse_dates
from speedstats.core.errors import InputError
from speedstats.core.units import is_known_unit, scale_of
from speedstats.formats.tables import numbers, titles
from speedstats.formats.tables.sheet import MAX_COLUMNS, MAX_ROWS, Table
from speedstats.formats.tables.titles import Column, Role

Value = str | float
_PLAIN_NUMBER = re.compile(r"[-+]?((0|[1-9]\d{0,14})(\.\d+)?|\.\d+)([eE][-+]?\d\d?)?")
_VERSION = re.compile(r"[1-9]\d*\.[1-9]0")
_DATE = re.compile(r"\d{4}[-/]\d\d[-/]\d\d([T ]\d\d:\d\d.*)?")
_TOTAL = re.compile(r"(?i)(grand |sub-?)?totals?:?")
_ROUNDING = 0.02
_BOOLEANS = {"true", "false"}


@functools.lru_cache(maxsize=2**16)
def value_of(cell: str, delimiter: str = ",") -> Value:
    """Return what a cell is compared by. `256.0` is `256`, but version `3.10` is not `3.1`."""
    text = cell.replace(",", ".") if delimiter == ";" else cell
    if _PLAIN_NUMBER.fullmatch(text) and not _VERSION.fullmatch(cell):
        return float(text)
    return unicodedata.normalize("NFKC", cell)


class Grid:
    def __init__(self, table: Table, keys: Sequence[str]) -> None:
        """The columns that the user gave as `keys` name a case, whatever else they seem to be."""
        self.table = table
        sheet_titles, rows = list(table.sheet.titles), list(table.sheet.rows)
        if len(rows) > MAX_ROWS or len(sheet_titles) > MAX_COLUMNS:
            raise InputError(
                f"it has more than the limit of {MAX_ROWS:,} rows or {MAX_COLUMNS} columns. "
                "Split it."
            )
        if rows and _is_row_of_units(rows[0][1]):
            units = (cell.strip("()[]") for cell in rows.pop(0)[1])
            sheet_titles = [
                f"{t} ({u})" if u else t for t, u in zip(sheet_titles, units, strict=True)
            ]
        kept = [row for row in rows if keys or not _is_total(row[1], rows)]
        self.totals = len(rows) - len(kept)
        self.lines = [number for number, _ in kept]
        self.columns: dict[str, Column] = {}
        self.titles: dict[str, str] = {}
        self.cells: dict[str, list[str]] = {}
        self._values: dict[str, list[Value]] = {}
        for position, (title, found) in enumerate(_columns(sheet_titles, table)):
            cells = [row[position] for _, row in kept]
            if found.key in self.columns:
                raise InputError(f"two columns are named {found.key}. Rename one.")
            if found.key:
                self.titles[found.key], self.cells[found.key] = title, cells
                self.columns[found.key] = _corrected(found, cells)
        for key in filter(None, map(self.find, [*keys, *table.keys, *table.settings])):
            if self.columns[key].role not in ("name", "metric"):
                self.columns[key] = Column(key, "setting")
        self.commits = self._first("commit")
        dates = parse_dates(self._first("date"))
        self.dates = [dates[cell] for cell in self._first("date")]
        """Each row's date in ISO 8601, or an empty string."""

    def having(self, *roles: Role) -> list[str]:
        """List the keys of the columns with those roles. Their order in the file does not count."""
        return sorted(key for key, each in self.columns.items() if each.role in roles)

    def find(self, wanted: str) -> str | None:
        """Return the key of the column that the user means by a title."""
        exact = (key for key, title in self.titles.items() if title.casefold() == wanted.casefold())
        loose = (
            key for key in (titles.slug(wanted), titles.column(wanted).key) if key in self.cells
        )
        return next(exact, None) or next(loose, None)

    def values(self, key: str) -> list[Value]:
        if key not in self._values:
            cells = self.cells.get(key) or [""] * len(self.lines)
            self._values[key] = [value_of(cell, self.table.sheet.delimiter) for cell in cells]
        return self._values[key]

    def _first(self, role: Role) -> list[str]:
        keys = sorted(self.having(role), key=lambda key: key != role)
        return self.cells[keys[0]] if keys else [""] * len(self.lines)


def is_numeric(cells: list[str]) -> bool:
    """Tell whether most cells are quantities. The others may be failures."""
    filled = Counter(filter(None, cells))
    return 2 * sum(n for cell, n in filled.items() if numbers.is_quantity(cell)) > filled.total()


def _columns(sheet_titles: list[str], table: Table) -> list[tuple[str, Column]]:
    found = [titles.column(title) for title in sheet_titles]
    counts = Counter(each.key for each in found)
    columns = []
    for title, each in zip(sheet_titles, found, strict=True):
        if counts[each.key] > 1:  # `prefill (ms)` and `prefill (tokens/s)` differ only in the unit.
            each = replace(each, key=titles.slug(title))
        if title in table.units:
            each = Column(each.key, "value", table.units[title])
        columns.append((title, each))
    return columns


def _corrected(found: Column, cells: list[str]) -> Column:
    """Correct a role by the cells. For example, `result` may hold numbers and `error` a margin."""
    filled, words = {*cells} - {""}, found.key.split("_")
    role = found.role
    if not filled:
        return found
    if role in ("open", "value", "either") and {cell.lower() for cell in filled} <= _BOOLEANS:
        return Column(found.key, "open" if role == "value" else role)
    if role in ("open", "value") and all(map(_DATE.fullmatch, filled)):
        role = "date" if "version" not in words else role
    elif role == "open" and titles.column(words[-1]).role == "commit":
        role = "commit"
    elif role == "open" and any(word.startswith(("fail", "errors")) for word in words):
        return replace(found, role="error")
    elif found.key in ("success", "passed") and is_numeric(cells) and not filled <= {"0", "1"}:
        role = "value"  # It counts successes.
    elif found.key == "id" and all(cell.isdecimal() for cell in filled):
        role = "either"  # The column may only number the rows.
    elif found.key in ("user", "system") and not is_numeric(cells):
        role = "either"  # These are not CPU times.
    elif titles.dtype_axes(found.key) or (
        found.key in ("result", "accuracy") and is_numeric([*map(_without_sign, cells)])
    ):
        role = "value"
    if role == "open" and any(map(_is_time_or_rate, filled)):
        return replace(found, looks_measured=True)
    if role == "error" and is_numeric(margins := [*map(_without_sign, cells)]):
        is_margin = any(c.startswith("±") for c in cells) or not all(map(_is_whole, margins))
        role = "fact" if is_margin else role
    return replace(found, role=role)


def _is_time_or_rate(cell: str) -> bool:
    match = numbers.CELL.fullmatch(cell)
    return bool(match and len(match[2] or "") > 1 and scale_of(match[2])[0].endswith("time"))


def _without_sign(cell: str) -> str:
    return cell.lstrip("±+-/ ")


def _is_whole(cell: str) -> bool:
    return not re.search(r"\d[.,]\d*[1-9]", cell)


def _is_row_of_units(cells: list[str]) -> bool:
    units = [cell.strip("()[]-") for cell in cells]
    is_known = [unit == "%" or is_known_unit(unit) for unit in units if unit]
    return "" in units and any(is_known) and all(is_known)


def _is_total(cells: list[str], rows: Sequence[tuple[int, list[str]]]) -> bool:
    """A total has its label, and the sum of the other rows. Any other row is a case."""
    words = [cell for cell in cells if cell and not numbers.CELL.fullmatch(cell)]
    if len(words) != 1 or not _TOTAL.fullmatch(words[0]):
        return False
    others = [row for _, row in rows if not any(map(_TOTAL.fullmatch, row))]
    return any(
        math.isclose(total, sum(_rough_number(row[n]) for row in others), rel_tol=_ROUNDING)
        for n, cell in enumerate(cells)
        if (total := _rough_number(cell))
    )


def _rough_number(cell: str) -> float:
    with contextlib.suppress(InputError):
        return (numbers.parse_number(cell, numbers.decimal_mark([cell], ",")) or (0, ""))[0]
    return 0
