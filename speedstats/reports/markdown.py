"""The report for a pull request or a job summary, in GitHub's Markdown."""

from collections.abc import Sequence

from tabulate import tabulate

from speedstats.reports import header, notes, outcome, table
from speedstats.reports.markup import blocks, bullets, code, escape, folded
from speedstats.reports.text import counted, one_line
from speedstats.reports.verdicts import MARKERS
from speedstats.results.records import Case, Machine, Result

_CELL_CHARACTERS = 200
_COMMAND_CHARACTERS = 4000


def render(result: Result) -> str:
    summary = outcome.summarize(result)
    opening = f"**{MARKERS[summary.tone]} {escape(summary.headline)}** {escape(summary.detail)}"
    return blocks(opening, Details(result).text(len(result.cases))) + "\n"


class Details:
    """All that follows the outcome."""

    def __init__(self, result: Result) -> None:
        self._cases = table.build(result)
        self._rows = sorted(self._cases.rows, key=lambda row: urgency(row.case))
        self._of_builds = notes.of_builds(result)
        self._top = blocks(
            escape(header.title(result)),
            bullets([*header.origins(result), header.setting(result, self._cases.shared)]),
        )
        self._bottom = blocks(
            *map(escape, notes.general_warnings(result)),
            folded("Method and machine", _method(result)),
        )

    def text(self, most_rows: int) -> str:
        """With the worst rows, and only their notes."""
        cases, rows = self._cases, self._rows[:most_rows]
        unchanged = [row for row in rows if _is_unchanged(row.case)]
        wanted = {*self._of_builds, *(note for row in rows for note in row.notes)}
        return blocks(
            self._top,
            _table(cases, [row for row in rows if not _is_unchanged(row.case)]),
            folded(counted(len(unchanged), "unchanged case"), _table(cases, unchanged)),
            no_room(len(self._rows) - len(rows)),
            *(_note(note, number) for note, number in cases.notes.items() if note in wanted),
            self._bottom,
        )


def no_room(cases: int) -> str:
    return (
        f"There is no room for {counted(cases, 'more case')}; the worst are shown." if cases else ""
    )


def log_text(log: Sequence[str]) -> str:
    return folded("End of the log", code(log))


def urgency(case: Case) -> tuple[float, ...]:
    """The change's own failures come first, then failed gates and slower cases, slowest first."""
    speed = case.relative_speed
    return (
        case.failure != "new" and case.verdict != "mismatch",
        not any(gate.enforced and gate.marker == "fail" for gate in case.gates),
        case.marker != "fail",
        speed.estimate if speed and case.verdict == "slower" else 1,
        case.verdict != "failed",
        case.marker != "unsure",
        _is_unchanged(case),
    )


def _is_unchanged(case: Case) -> bool:
    return case.verdict == "same" and case.marker in ("pass", None) and case.same_work != "differs"


def _table(cases: table.Table, rows: Sequence[table.Row]) -> str:
    if not rows:
        return ""
    return tabulate(
        [[MARKERS[r.case.marker] if r.case.marker else "", *map(_cell, r.cells)] for r in rows],
        headers=["", *map(_cell, cases.titles)],
        tablefmt="pipe",
        colalign=("left", *cases.alignments),
        disable_numparse=True,
    )


def _cell(text: str) -> str:
    return escape(text, _CELL_CHARACTERS)


def _note(note: notes.Note, number: str) -> str:
    return blocks(f"{number} {escape(note.text)}", log_text(note.log))


def _method(result: Result) -> str:
    text = bullets([*header.method(result), *map(_machine, result.machines.values())])
    if 0 < len(result.command) <= _COMMAND_CHARACTERS:
        text += f"\n\nTo repeat the run:\n\n{code([one_line(result.command)])}"
    return text


def _machine(machine: Machine) -> str:
    cores = counted(machine.cores, "core") if machine.cores else ""
    memory = f"{machine.memory_bytes / 2**30:.1f} GiB" if machine.memory_bytes else ""
    parts = filter(None, [machine.cpu, cores, memory, machine.accelerator, machine.system])
    return f"Machine: {' · '.join(parts) or machine.host}"
