"""The report for a pull request or a job summary, in GitHub's Markdown."""

from collections.abc import Sequence
from urllib.parse import quote

from speedstats.core.text import counted, one_line
from speedstats.method.case_state import is_noise, is_unchanged
from speedstats.reports import findings, header, notes, outcome, table, where
from speedstats.reports.markup import blocks, bullets, code, escape, folded, grid
from speedstats.reports.verdicts import MARKERS, urgency
from speedstats.results.records import Location, Machine, Result

_COMMAND_CHARACTERS = 4000


def render(result: Result) -> str:
    return blocks(headline(result), Details(result).text(len(result.cases))) + "\n"


def headline(result: Result) -> str:
    summary = outcome.summarize(result)
    return (
        f"**{MARKERS[summary.tone]} {escape(summary.headline)}** {escape(summary.detail)}".strip()
    )


class Details:
    """The part of the report below the headline. It can be rendered at several lengths."""

    def __init__(
        self, result: Result, side_titles: Sequence[str] = (), files_url: str = ""
    ) -> None:
        """`files_url` is where the forge shows the candidate's files, for links to their lines."""
        self._cases = table.build(result, side_titles=side_titles)
        self._rows = sorted(self._cases.rows, key=lambda row: urgency(row.case))
        self._result = result
        self._top = blocks(
            *(_place(place, files_url) for place in where.places(result)),
            bullets(findings.sentences(result)),
            escape(header.title(result)),
        )
        self._setting = [header.setting(result, self._cases.shared), *header.origins(result)]

    def text(self, most_rows: int, advice: str = "") -> str:
        """Render only the worst rows and their notes. The advice comes before the folded parts."""
        cases, rows = self._cases, self._rows[:most_rows]
        unchanged = [row for row in rows if is_unchanged(row.case)]
        changed = [row for row in rows if not is_unchanged(row.case)]
        noisy = [row for row in changed if is_noise(self._result, row.case)]
        plain = [row for row in changed if not is_noise(self._result, row.case)]

        def with_notes(own: Sequence[table.Row], *more: notes.Note) -> str:
            wanted = {*more, *(note for row in own for note in row.notes)}
            numbered = (_note(note, n) for note, n in cases.notes.items() if note in wanted)
            return blocks(_table(cases, own), *numbered)

        return blocks(
            self._top,
            with_notes(plain, *notes.build_notes(self._result)),
            omitted_note(len(self._rows) - len(rows)),
            *map(escape, notes.general_warnings(self._result)),
            advice,
            folded(f"{counted(len(noisy), 'case')} within the noise", with_notes(noisy)),
            folded(counted(len(unchanged), "unchanged case"), with_notes(unchanged)),
            method_text(self._result, [*self._setting, *table.asides(self._result, rows)]),
        )


def omitted_note(cases: int) -> str:
    text = f"There is no room for {counted(cases, 'more case')}; the worst are shown."
    return text if cases else ""


def log_text(log: Sequence[str]) -> str:
    return folded("End of the log", code(log))


def _table(cases: table.Table, rows: Sequence[table.Row]) -> str:
    cells = [[MARKERS[row.case.marker] if row.case.marker else "", *row.cells] for row in rows]
    return grid(["", *cases.titles], cells, ("left", *cases.alignments), raw_columns=1)


def _note(note: notes.Note, number: str) -> str:
    return blocks(f"{number} {escape(note.text)}", log_text(note.log))


def _place(place: where.Place, files_url: str) -> str:
    def line(found: Location) -> str:
        text = escape(where.location_text(found))
        if not (files_url and found.is_in_repository):
            return text
        return f"[{text}]({files_url}/{quote(found.file, errors='replace')}#L{found.line})"

    return place.text(escape, line)


def method_text(result: Result, first_lines: Sequence[str] = ()) -> str:
    is_short = len(result.command) <= _COMMAND_CHARACTERS
    lines = [*first_lines, *header.method(result), *map(_machine, result.machines.values())]
    return blocks(
        folded("How to repeat this", code([one_line(result.command)]) if is_short else ""),
        folded("Method and machine", bullets(lines)),
    )


def _machine(machine: Machine) -> str:
    cores = counted(machine.cores, "core") if machine.cores else ""
    memory = f"{machine.memory_bytes / 2**30:.1f} GiB" if machine.memory_bytes else ""
    parts = filter(None, [machine.cpu, cores, memory, machine.accelerator, machine.system])
    return f"Machine: {' · '.join(parts) or machine.host}"
