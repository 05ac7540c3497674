"""Formats the release table for a terminal, Markdown, CSV or a spreadsheet."""

import functools
import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from tabulate import tabulate

from speedstats.core.text import counted, one_line
from speedstats.history.release_rules import TONES, Cell, Decision, decide, rank, severity, tally
from speedstats.reports import quantities
from speedstats.reports.csv_text import csv_of
from speedstats.reports.markup import blocks, escape
from speedstats.reports.verdicts import MARKERS
from speedstats.results.records import Marker

_FILLS: dict[Marker | None, str] = {"pass": "#E3F4E1", "unsure": "#FFF3C4", "fail": "#FBD9D7"}


@dataclass(frozen=True, kw_only=True)
class Sheet:
    configuration: str
    rows: dict[str, tuple[Cell, ...]]
    """Each case has one cell for each version."""

    @property
    def name(self) -> str:
        return one_line(self.configuration) or "default"

    @functools.cached_property
    def worst_first(self) -> list[tuple[str, tuple[Cell, ...]]]:
        return sorted(self.rows.items(), key=lambda row: [*map(severity, reversed(row[1]))])


@dataclass(frozen=True, kw_only=True)
class ReleaseTable:
    against: str
    versions: tuple[str, ...]
    """The oldest version is first."""
    sheets: tuple[Sheet, ...]

    @functools.cached_property
    def decisions(self) -> dict[str, tuple[Decision, str]]:
        """Map each version to its decision and the reason for it."""
        found = {}
        for number, version in enumerate(self.versions):
            cells = [row[number] for sheet in self.sheets for row in sheet.rows.values()]
            doubtful = [c for c in cells if rank(c) < 2 or (c.speed and c.speed.low is None)]
            reason = tally(doubtful) or "none fails"
            found[version] = decide(cells), f"Of {counted(len(cells), 'cell')}: {reason}."
        return found

    @property
    def blockers(self) -> list[tuple[Sheet, str, Cell]]:
        """List the cells that make the newest version a no-go, worst first."""
        rows = [(sheet, *row) for sheet in self.sheets for row in sheet.rows.items()]
        newest = [(sheet, name, cells[-1]) for sheet, name, cells in rows if cells]
        return sorted((e for e in newest if e[2].marker == "fail"), key=lambda e: severity(e[2]))

    @property
    def decision(self) -> Decision:
        """Return the decision on the newest version."""
        return self.decisions[self.versions[-1]][0] if self.versions else "incomplete"


def cell_text(cell: Cell) -> str:
    marker = MARKERS[cell.marker] if cell.marker else ""
    speed = quantities.speed_text(cell.speed) if cell.speed else ""
    return " ".join(filter(None, [marker, speed, _words(cell)]))


def _words(cell: Cell) -> str:
    return f"{cell.word} in {one_line(cell.label)}" if cell.label else cell.word


def decision_lines(table: ReleaseTable) -> list[str]:
    return [
        f"{MARKERS[TONES[decision]]} {version} against {table.against}: {decision}. {reason}"
        for version, (decision, reason) in table.decisions.items()
    ] or [f"{MARKERS['unsure']} Incomplete: no release after {table.against} has been measured."]


def terminal(table: ReleaseTable) -> str:
    parts, titles = [], ["case", *table.versions]
    for sheet in table.sheets if table.versions else ():
        grid = tabulate(_rows(sheet, one_line), titles, "plain", disable_numparse=True)
        parts.append(f"{sheet.name}\n{grid}")
    return blocks(*parts, "\n".join(decision_lines(table))) + "\n"


def markdown(table: ReleaseTable) -> str:
    parts, titles = [], ["case", *table.versions]
    for sheet in table.sheets if table.versions else ():
        rows = [titles, [":--"] * len(titles), *_rows(sheet, escape)]
        parts += [f"### {escape(sheet.name)}", "\n".join(f"| {' | '.join(r)} |" for r in rows)]
    return blocks("\n".join(f"- {line}" for line in decision_lines(table)), *parts) + "\n"


def csv(table: ReleaseTable) -> str:
    return csv_of(_flat(table))


def xlsx(table: ReleaseTable) -> bytes:
    """Write the decisions and the table on one worksheet, and the numbers on another."""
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
                # write() would treat {=1+1} as an array formula, despite the options above.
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


def _rows(sheet: Sheet, sanitize: Callable[[str], str]) -> list[list[str]]:
    return [
        [sanitize(name), *(cell_text(c._replace(label=sanitize(c.label))) for c in cells)]
        for name, cells in sheet.worst_first
    ]


def _flat(table: ReleaseTable) -> Iterator[list[object]]:
    fields = ("marker", "verdict", "relative_speed", "low", "high")
    yield ["configuration", "case", *(f"{v} {name}" for v in table.versions for name in fields)]
    row: list[object] = ["all", f"decision against {table.against}"]
    for decision, _ in table.decisions.values():
        row += [TONES[decision], decision, None, None, None]
    yield row
    for sheet in table.sheets:
        for name, cells in sheet.worst_first:
            row = [sheet.name, one_line(name)]
            for cell in cells:
                speed = cell.speed
                numbers = (speed.estimate, speed.low, speed.high) if speed else (None, None, None)
                row += [cell.marker, _words(cell), *numbers]
            yield row
