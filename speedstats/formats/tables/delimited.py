"""CSV and TSV as people save them: any delimiter, captions, comments and blank rows."""

import csv
import io
import itertools
from collections import Counter
from collections.abc import Iterator

from speedstats.core.decoding import FETCH_AGAIN
from speedstats.core.errors import InputError
from speedstats.formats.tables import numbers
from speedstats.formats.tables.sheet import MAX_ROWS, Sheet

_HEAD_ROWS = 100
_HEAD_CHARACTERS = 2**13
_Row = tuple[int, list[str]]


def parse(text: str) -> Sheet | None:
    """Parse the table, or return None if no line near the top is a header."""
    import clevercsv

    text = text.replace("\0", "?")  # The parsers refuse a NUL.
    dialect = clevercsv.Detector().detect(text[:_HEAD_CHARACTERS], delimiters=[*",;\t|"])
    if not (dialect and dialect.delimiter):
        return None
    found = _rows(text, dialect.delimiter)
    head = list(itertools.islice(found, _HEAD_ROWS))
    if (position := _header_position(head)) is None:
        return None
    # One row over the limit is enough to refuse the file.
    (_, titles), *rows = [*head[position:], *itertools.islice(found, MAX_ROWS + 1)]
    is_cut_short = bool(rows) and len(rows[-1][1]) < len(titles) and text[-1] not in "\r\n"
    for number, cells in rows:
        if any(cells[len(titles) :]):
            raise InputError(
                f"line {number} has {len(cells)} cells under {len(titles)} titles. "
                f"Put quotes around a cell that holds {dialect.delimiter!r}."
            )
        cells[len(titles) :] = [""] * (len(titles) - len(cells))
    return Sheet(
        delimiter=dialect.delimiter,
        titles=tuple(titles),
        rows=tuple(row for row in rows if row[1] != titles),  # Joined files repeat the header.
        is_cut_short=is_cut_short,
    )


def _header_position(rows: list[_Row]) -> int | None:
    """Find the first row of words that has the shape of the rows below it.

    What the words say does not count, so no row of data can win over the header. A caption above
    the header has another number of cells, or leaves most of them empty. If no row fits, the first
    row of words is taken, so that the message can name the row that does not fit.
    """
    first_of_words = None
    for position, (_, cells) in enumerate(rows):
        if not _is_header_like(cells):
            continue
        first_of_words = position if first_of_words is None else first_of_words
        below = [each for _, each in rows[position + 1 :]]
        widths = Counter(map(len, below))
        usual = max(widths, key=widths.__getitem__, default=0)
        fullest = max((sum(map(bool, each)) for each in below), default=0)
        is_full = len(cells) >= usual and 3 * sum(map(bool, cells)) >= 2 * fullest
        if is_full and (widths[len(cells)] or not (below and _is_header_like(below[0]))):
            return position
    return first_of_words


def _is_header_like(cells: list[str]) -> bool:
    """Tell whether a row is all words. Titles such as `1st_step` and `99th` are not quantities."""
    return sum(map(bool, cells)) > 1 and not any(map(numbers.is_quantity, cells))


def _rows(text: str, delimiter: str) -> Iterator[_Row]:
    lines = io.StringIO(text, newline=None)
    # A tab-separated cell often opens with a quote that is part of its text.
    reader = csv.reader(lines, delimiter=delimiter, strict=delimiter != "\t", skipinitialspace=True)
    try:
        before = 0
        for cells in reader:
            cells = [cell.strip() for cell in cells]
            if delimiter == "\t" and any("\t" in cell and "\n" in cell for cell in cells):
                raise csv.Error(f"a quote on line {before + 1} is not closed")
            if any(cells) and not _is_comment(cells):
                yield reader.line_num, cells
            before = reader.line_num
    except csv.Error as error:
        raise InputError(
            f"it is cut short or misquoted at line {reader.line_num}: {error}. {FETCH_AGAIN}"
        ) from error


def _is_comment(cells: list[str]) -> bool:
    """Tell whether a row is a comment. A name like `#1` with cells after it is not one."""
    first = cells[0]
    return first.startswith(("# ", "```")) or (first.startswith("#") and not any(cells[1:]))
