"""Parsing CSV and TSV as people save them: any delimiter, captions, comments and blank rows."""

import csv
import io
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from speedstats.core.decoding import FETCH_AGAIN
from speedstats.core.errors import InputError
from speedstats.formats.tables import titles as columns

MAX_ROWS = 1_000_000
MAX_COLUMNS = 200
_DELIMITERS = "\t;,"
_LINES_ABOVE_HEADER = 50
_HEAD_CHARACTERS = 2**16


@dataclass(frozen=True, kw_only=True)
class Sheet:
    delimiter: str
    titles: tuple[str, ...]
    """The titles are kept as they were written."""
    rows: tuple[tuple[int, list[str]], ...]
    """Each row has its line number, and one cell for each title."""
    is_cut_short: bool = False
    """This is true if the last row lacks cells and does not end in a newline."""


def parse(text: str, path: Path) -> Sheet | None:
    """Parse the table, or return None if no line near the top is a header."""
    if not (header := _find_header(text)):
        return None
    above, delimiter = header
    if max(text.count("\n"), text.count("\r")) > MAX_ROWS:
        raise InputError(f"{path} has more than the limit of {MAX_ROWS:,} rows. Split it.")
    lines = itertools.islice(io.StringIO(text, newline=None), above, None)
    (_, titles), *rows = _rows(lines, delimiter, above, path)
    if len(titles) > MAX_COLUMNS:
        raise InputError(f"{path} has more than the limit of {MAX_COLUMNS} columns. Remove some.")
    is_cut_short = bool(rows) and len(rows[-1][1]) < len(titles) and text[-1] not in "\r\n"
    for number, cells in rows:
        if any(cells[len(titles) :]):
            raise InputError(
                f"{path}, line {number}, has {len(cells)} cells under {len(titles)} titles. "
                f"Put quotes around a cell that holds {delimiter!r}."
            )
        cells[len(titles) :] = [""] * (len(titles) - len(cells))
    return Sheet(
        delimiter=delimiter,
        titles=tuple(titles),
        rows=tuple(row for row in rows if row[1] != titles),  # Joined files repeat the header.
        is_cut_short=is_cut_short,
    )


def _find_header(text: str) -> tuple[int, str] | None:
    lines = re.split(r"\r\n?|\n", text[:_HEAD_CHARACTERS])[:_LINES_ABOVE_HEADER]
    found = []
    for number, line in enumerate(lines):
        for delimiter in _DELIMITERS:
            titles = [cell.strip(' "') for cell in line.split(delimiter)]
            if not line.startswith("#") and (score := columns.header_score(titles)):
                # A caption can look like a header too, but the rows do not fit it.
                last = next((each for each in reversed(lines[number:-1]) if each.strip()), line)
                is_unfit = last.count(delimiter) != line.count(delimiter) and '"' not in last
                found.append((is_unfit, -score, number, delimiter))
    return min(found)[2:] if found else None


def _rows(
    lines: Iterator[str], delimiter: str, above: int, path: Path
) -> Iterator[tuple[int, list[str]]]:
    # Python 3.10's reader refuses a NUL.
    plain = (line.replace("\0", "?") for line in lines)
    # A tab-separated cell often opens with a quote that is part of its text.
    reader = csv.reader(plain, delimiter=delimiter, strict=delimiter != "\t", skipinitialspace=True)
    try:
        before = 0
        for cells in reader:
            cells = [cell.strip() for cell in cells]
            if delimiter == "\t" and any("\t" in cell and "\n" in cell for cell in cells):
                raise csv.Error(f"a quote on line {above + before + 1} is not closed")
            if any(cells) and not _is_comment(cells):
                yield above + reader.line_num, cells
            before = reader.line_num
    except csv.Error as error:
        raise InputError(
            f"{path} is cut short or misquoted at line {above + reader.line_num}: {error}. "
            f"{FETCH_AGAIN}"
        ) from error


def _is_comment(cells: list[str]) -> bool:
    """Tell whether a row is a comment. A name like `#1` with cells after it is not one."""
    first = cells[0]
    return first.startswith(("# ", "```")) or (first.startswith("#") and not any(cells[1:]))
