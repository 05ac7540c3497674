"""The report for a pull request or a job summary, in GitHub's Markdown."""

from collections.abc import Sequence

from speedstats.core.text import counted, one_line
from speedstats.method.case_state import is_noise, is_unchanged
from speedstats.reports import findings, header, notes, outcome, table
from speedstats.reports.markup import blocks, bullets, code, escape, folded, grid
from speedstats.reports.verdicts import MARKERS, urgency
from speedstats.results.records import Machine, Result

_COMMAND_CHARACTERS = 4000


def render(result: Result) -> str:
    return blocks(headline(result), Details(result).text(len(result.cases))) + "\n"


def headline(result: Result) -> str:
    summary = outcome.summarize(result)
    return f"**{MARKERS[summary.tone]} {escape(summary.headline)}** {escape(summary.detail)}"


class Details:
    """The part of the report below the headline. It can be rendered at several lengths."""

    def __init__(self, result: Result) -> None:
        self._cases = table.build(result)
        self._rows = sorted(self._cases.rows, key=lambda row: urgency(row.case))
        self._result = result
        self._top = blocks(
            bullets(findings.sentences(result)),
            escape(header.title(result)),
            bullets([*header.origins(result), header.setting(result, self._cases.shared)]),
        )
        self._bottom = blocks(*map(escape, notes.general_warnings(result)), method_text(result))

    def text(self, most_rows: int) -> str:
        """Render only the worst rows, and the notes that belong to them."""
        cases, rows = self._cases, self._rows[:most_rows]
        unchanged = [row for row in rows if is_unchanged(row.case)]
        changed = [row for row in rows if not is_unchanged(row.case)]
        noisy = [row for row in changed if is_noise(self._result, row.case)]
        wanted = {*notes.build_notes(self._result), *(n for row in rows for n in row.notes)}
        return blocks(
            self._top,
            _table(cases, [row for row in changed if not is_noise(self._result, row.case)]),
            folded(f"{counted(len(noisy), 'case')} within the noise", _table(cases, noisy)),
            folded(counted(len(unchanged), "unchanged case"), _table(cases, unchanged)),
            omitted_note(len(self._rows) - len(rows)),
            *(_note(note, number) for note, number in cases.notes.items() if note in wanted),
            self._bottom,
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


def method_text(result: Result) -> str:
    text = bullets([*header.method(result), *map(_machine, result.machines.values())])
    if 0 < len(result.command) <= _COMMAND_CHARACTERS:
        text += f"\n\nTo repeat the run:\n\n{code([one_line(result.command)])}"
    return folded("Method and machine", text)


def _machine(machine: Machine) -> str:
    cores = counted(machine.cores, "core") if machine.cores else ""
    memory = f"{machine.memory_bytes / 2**30:.1f} GiB" if machine.memory_bytes else ""
    parts = filter(None, [machine.cpu, cores, memory, machine.accelerator, machine.system])
    return f"Machine: {' · '.join(parts) or machine.host}"
