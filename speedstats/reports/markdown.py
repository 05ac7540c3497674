"""The report for a pull request or a job summary, in GitHub's Markdown."""

import html
import re
from collections.abc import Sequence

from tabulate import tabulate

from speedstats.reports import header, notes, outcome, table
from speedstats.reports.text import counted, one_line
from speedstats.reports.verdicts import MARKERS
from speedstats.results.records import Case, Machine, Result

# An underscore inside a word is not markup, and parameter names are full of them.
_MARKUP = re.compile(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])|^[-+=]")
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?= |$)")
# GitHub links mentions, issues and addresses even when they are escaped.
_LINK_START = re.compile(r"@|#(?=\d)|\bgh-(?=\d)|:(?=//)|\bwww(?=\.)", re.IGNORECASE)
_ZERO_WIDTH_SPACE = "\u200b"


def render(result: Result) -> str:
    cases = table.build(result)
    summary = outcome.summarize(result)
    rows = sorted(cases.rows, key=lambda row: _urgency(row.case))
    unchanged = [row for row in rows if _is_unchanged(row.case)]
    blocks = [
        f"**{MARKERS[summary.tone]} {escape(summary.headline)}** {escape(summary.detail)}",
        escape(header.title(result)),
        _bullets([*header.origins(result), header.setting(result, cases.shared)]),
        _table(cases, [row for row in rows if not _is_unchanged(row.case)]),
        _folded(counted(len(unchanged), "unchanged case"), _table(cases, unchanged)),
        *(_note(note, number) for note, number in cases.notes.items()),
        *map(escape, notes.general_warnings(result)),
        _folded("Method and machine", _method(result)),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def escape(text: str) -> str:
    """Text that renders as itself, on one line, and that notifies nobody."""
    text = _LINK_START.sub(rf"\g<0>{_ZERO_WIDTH_SPACE}", one_line(text))
    text = _LIST_NUMBER.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", text))
    return html.escape(text, quote=False)


def _urgency(case: Case) -> tuple[bool, ...]:
    """Sorts failures first, then failed gates, slower cases and open ones."""
    return (
        case.verdict not in ("failed", "mismatch"),
        case.marker != "fail",
        case.verdict != "slower",
        case.marker != "unsure",
    )


def _is_unchanged(case: Case) -> bool:
    return case.verdict == "same" and case.marker in ("pass", None) and case.same_work != "differs"


def _table(cases: table.Table, rows: Sequence[table.Row]) -> str:
    if not rows:
        return ""
    return tabulate(
        [[MARKERS[r.case.marker] if r.case.marker else "", *map(escape, r.cells)] for r in rows],
        headers=["", *map(escape, cases.titles)],
        tablefmt="pipe",
        colalign=("left", *cases.alignments),
        disable_numparse=True,
    )


def _note(note: notes.Note, number: str) -> str:
    text = f"{number} {escape(note.text)}"
    return f"{text}\n\n{_folded('End of the log', _code(note.log))}" if note.log else text


def _method(result: Result) -> str:
    text = _bullets([*header.method(result), *map(_machine, result.machines.values())])
    if result.command:
        text += f"\n\nTo repeat the run:\n\n{_code([one_line(result.command)])}"
    return text


def _machine(machine: Machine) -> str:
    cores = counted(machine.cores, "core") if machine.cores else ""
    memory = f"{machine.memory_bytes / 2**30:.1f} GiB" if machine.memory_bytes else ""
    parts = filter(None, [machine.cpu, cores, memory, machine.accelerator, machine.system])
    return f"Machine: {' · '.join(parts) or machine.host}"


def _bullets(lines: Sequence[str]) -> str:
    return "\n".join(f"- {escape(line)}" for line in lines if line)


def _folded(title: str, body: str) -> str:
    return f"<details><summary>{title}</summary>\n\n{body}\n\n</details>" if body else ""


def _code(lines: Sequence[str]) -> str:
    text = "\n".join(lines)
    fence = "`" * (max(map(len, ["``", *re.findall("`+", text)])) + 1)
    return f"{fence}text\n{text}\n{fence}"
