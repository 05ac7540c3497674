"""The release table, for a terminal, Markdown, CSV or a spreadsheet."""

import functools
import io
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from tabulate import tabulate

from speedstats.core.text import counted, one_line
from speedstats.history.release_rules import Cell, Decision, decide, rank
from speedstats.reports import quantities
from speedstats.reports.csv_text import csv_of
from speedstats.reports.markup import blocks, escape
from speedstats.reports.verdicts import MARKERS
from speedstats.results.records import Marker

TONES: dict[Decision, Marker] = {"go": "pass", "no-go": "fail", "incomplete": "unsure"}
_FILLS: dict[Marker | None, str] = {"pass": "#E3F4E1", "unsure": "#FFF3C4", "fail": "#FBD9D7"}


@dataclass(frozen=True, kw_only=True)
class Sheet:
    configuration: str
    rows: dict[str, tuple[Cell, ...]]
    """By case, a cell for each version."""

    @property
    def name(self) -> str:
        return one_line(self.configuration) or "default"

    @functools.cached_property
    def worst_first(self) -> list[tuple[str, tuple[Cell, ...]]]:
        return sorted(self.rows.items(), key=lambda row: [*map(rank, reversed(row[1]))])


@dataclass(frozen=True, kw_only=True)
class ReleaseTable:
    against: str
    versions: tuple[str, ...]
    """Oldest first."""
    sheets: tuple[Sheet, ...]

    @functools.cached_property
    def decisions(self) -> dict[str, tuple[Decision, str]]:
        """By version, with the reason."""
        found = {}
        for number, version in enumerate(self.versions):
            cells = [row[number] for sheet in self.sheets for row in sheet.rows.values()]
            counts = Counter(
                c.word for c in cells if rank(c) < 2 or (c.speed and c.speed.low is None)
            )
            reason = ", ".join(f"{count} {word}" for word, count in counts.most_common())
            found[version] = (
                decide(cells),
                f"Of {counted(len(cells), 'cell')}: {reason or 'none fails'}.",
            )
        return found

    @property
    def decision(self) -> Decision:
        """The newest version's."""
        return self.decisions[self.versions[-1]][0] if self.versions else "incomplete"


def cell_text(cell: Cell) -> str:
    marker = MARKERS[cell.marker] if cell.marker else ""
    speed = quantities.speed_text(cell.speed) if cell.speed else ""
    return " ".join(filter(None, [marker, speed, cell.word]))


def decision_lines(table: ReleaseTable) -> list[str]:
    return [
        f"{MARKERS[TONES[decision]]} {version} against {table.against}: {decision}. {reason}"
        for version, (decision, reason) in table.decisions.items()
    ] or [f"{MARKERS['unsure']} Incomplete: no release after {table.against} has been measured."]


def terminal(table: ReleaseTable) -> str:
    parts = [
        f"{sheet.name}\n"
        + tabulate(
            _rows(sheet, one_line), ["case", *table.versions], "plain", disable_numparse=True
        )
        for sheet in table.sheets
        if table.versions
    ]
    return blocks(*parts, "\n".join(decision_lines(table))) + "\n"


def markdown(table: ReleaseTable) -> str:
    parts = []
    for sheet in table.sheets if table.versions else ():
        rows = [
            ["case", *table.versions],
            [":--"] * (len(table.versions) + 1),
            *_rows(sheet, escape),
        ]
        parts += [f"### {escape(sheet.name)}", "\n".join(f"| {' | '.join(r)} |" for r in rows)]
    return blocks("\n".join(f"- {line}" for line in decision_lines(table)), *parts) + "\n"


def csv(table: ReleaseTable) -> str:
    return csv_of(_flat(table))


def xlsx(table: ReleaseTable) -> bytes:
    """The decisions and the table on one sheet, and its numbers on another."""
    import xlsxwriter

    content = io.BytesIO()
    options = {"in_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
    with xlsxwriter.Workbook(content, options) as book:
        bold = book.add_format({"bold": True})
        fills = {marker: book.add_format({"bg_color": fill}) for marker, fill in _FILLS.items()}
        page, lines = book.add_worksheet("Release"), decision_lines(table)
        page.write_column(0, 0, lines, bold)
        row = len(lines) + 1
        page.write_row(row, 0, ["configuration", "case", *table.versions], bold)
        page.freeze_panes(row + 1, 2)
        page.set_column(0, 0, 20)
        page.set_column(1, len(table.versions) + 1, 48)
        for sheet in table.sheets:
            for name, cells in sheet.worst_first:
                row += 1
                # Plain write() would take {=1+1} for an array formula, whatever the options.
                page.write_string(row, 0, sheet.name)
                page.write_string(row, 1, one_line(name))
                for column, cell in enumerate(cells, 2):
                    page.write_string(row, column, cell_text(cell), fills.get(cell.marker))
        numbers = book.add_worksheet("Numbers")
        for row, values in enumerate(_flat(table)):
            for column, value in enumerate(values):
                write = numbers.write_string if isinstance(value, str) else numbers.write
                write(row, column, value)
    return content.getvalue()


def _rows(sheet: Sheet, harmless: Callable[[str], str]) -> list[list[str]]:
    return [[harmless(name), *map(cell_text, cells)] for name, cells in sheet.worst_first]


def _flat(table: ReleaseTable) -> Iterator[list[object]]:
    fields = ("marker", "verdict", "relative_speed", "low", "high")
    yield ["configuration", "case", *(f"{v} {name}" for v in table.versions for name in fields)]
    decided = (
        part for each, _ in table.decisions.values() for part in (TONES[each], each, *[None] * 3)
    )
    yield ["all", f"decision against {table.against}", *decided]
    for sheet in table.sheets:
        for name, cells in sheet.worst_first:
            yield [sheet.name, one_line(name), *(part for cell in cells for part in _parts(cell))]


def _parts(cell: Cell) -> list[object]:
    return [
        cell.marker,
        cell.word,
        *(getattr(cell.speed, f, None) for f in ("estimate", "low", "high")),
    ]
