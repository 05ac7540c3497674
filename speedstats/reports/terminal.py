"""The report for a person at a terminal, or reading a CI log."""

import re
import textwrap
from dataclasses import dataclass

import click
from tabulate import tabulate

from speedstats.core.text import counted, one_line
from speedstats.method.stored_cases import is_stored
from speedstats.reports import findings, header, notes, outcome, table
from speedstats.reports.verdicts import MARKERS, is_noise, is_unchanged, urgency
from speedstats.results.records import Case, Marker, Result

_COLOURS: dict[Marker, str] = {"pass": "green", "unsure": "yellow", "fail": "red"}
_NARROWEST = 20
_MARKER_WIDTH = 4
_SCREENFUL = 30
# Each stand-in is as wide as its symbol, so that columns stay aligned.
_ASCII = {"✔️": "ok", "❔": "??", "❌": "!!", "×": "x", "–": "-", "·": "|", "µ": "u", "…": "~"}
_ASCII |= {"“": '"', "”": '"'}
_LOWER = str.maketrans(table.SUPERSCRIPTS, "0123456789")


@dataclass(frozen=True, kw_only=True)
class Screen:
    width: int | None = None
    """Where prose wraps, and beyond which a table's rows are stacked. Logs are never cut."""
    colour: bool = False
    encoding: str = "utf-8"


_PLAIN = Screen()


def render(result: Result, screen: Screen = _PLAIN) -> str:
    shown = _worth_a_row(result)
    cases = table.build(result, shown)
    left_out = len(result.cases) - len(shown)
    reason = "passed" if result.kind == "run" else "did not change, or stayed within the noise"
    remark = f"Not listed: {counted(left_out, 'case')} that {reason}. --format csv has them all."
    blocks = [
        _header(result, cases, screen),
        [_prose(line, screen) for line in findings.sentences(result)],
        _rows(cases, screen) + [_prose(remark, screen)] * bool(left_out),
        _notes(result, cases, screen),
        [_prose(line, screen) for line in header.method(result)],
        _outcome(result, screen),
    ]
    text = "\n\n".join("\n".join(block) for block in blocks if block) + "\n"
    return _encodable(text, screen.encoding)


def fitted(text: str, screen: Screen) -> str:
    """Any other text for that screen. A line that is too wide goes on, indented, in the next."""
    lines = [
        textwrap.fill(
            re.sub(r"(?<=\S)  +", " · ", line),
            max(screen.width, _NARROWEST),
            subsequent_indent="    ",
            break_long_words=False,
            break_on_hyphens=False,
        )
        if screen.width and len(line) > screen.width
        else line
        for line in text.split("\n")
    ]
    return _encodable("\n".join(lines), screen.encoding)


def _worth_a_row(result: Result) -> list[Case]:
    """A run keeps its suite's order. Stored results can be thousands, so their worst come first."""
    if not is_stored(result):
        return list(result.cases)
    ranked = sorted(result.cases, key=urgency)
    if len(ranked) <= _SCREENFUL:
        return ranked
    return [
        case
        for case in ranked
        if not (is_unchanged(case) or is_noise(result, case))
        and (case.verdict or case.marker in ("fail", "unsure"))
    ]


def _header(result: Result, cases: table.Table, screen: Screen) -> list[str]:
    title = _prose(header.title(result), screen)
    origins = [_prose(line, screen, "  ") for line in header.origins(result)]
    setting = _prose(header.setting(result, cases.shared), screen)
    lines = [click.style(title, bold=True) if screen.colour else title, *origins, setting]
    return list(filter(None, lines))


def _rows(cases: table.Table, screen: Screen) -> list[str]:
    if not cases.rows:
        return []
    cells = [cases.titles, *(row.cells for row in cases.rows)]
    laid_out = tabulate(cells, tablefmt="plain", colalign=cases.alignments, disable_numparse=True)
    if screen.width and max(map(len, laid_out.split("\n"))) + _MARKER_WIDTH > screen.width:
        return [line for row in cases.rows for line in _stacked(cases, row, screen)]
    # Markers stay out of the layout, since libraries disagree on how wide they are.
    markers = [None, *(row.case.marker for row in cases.rows)]
    return [
        _painted(f"{MARKERS[marker] if marker else '  '}  {line}".rstrip(), marker, screen)
        for marker, line in zip(markers, laid_out.split("\n"), strict=True)
    ]


def _stacked(cases: table.Table, row: table.Row, screen: Screen) -> list[str]:
    """The case and its verdict, and under them its numbers."""
    named = [f"{title} {cell}" for title, cell in zip(cases.titles, row.cells, strict=True)]
    labels = [text for text, cell in zip(named[: cases.labels], row.cells, strict=False) if cell]
    opening = ": ".join(filter(None, [", ".join(labels), row.cells[-1]]))
    indent, marker = " " * _MARKER_WIDTH, MARKERS[row.case.marker] if row.case.marker else "  "
    first = f"{marker}  {_prose(opening, screen, indent).lstrip()}"
    numbers = _prose(" · ".join(named[cases.labels : -1]), screen, indent)
    return [_painted(first, row.case.marker, screen), numbers]


def _notes(result: Result, cases: table.Table, screen: Screen) -> list[str]:
    lines = []
    for note, number in cases.notes.items():
        lines.append(_prose(f"{number} {note.text}", screen))
        lines += [f"  | {line}" for line in note.log]
    return lines + [_prose(warning, screen) for warning in notes.general_warnings(result)]


def _outcome(result: Result, screen: Screen) -> list[str]:
    summary = outcome.summarize(result)
    headline = _painted(_prose(summary.headline, screen), summary.tone, screen)
    return [_prose(summary.detail, screen), headline]


def _prose(text: str, screen: Screen, indent: str = "") -> str:
    if screen.width is None:
        return indent + one_line(text)
    return textwrap.fill(
        one_line(text),
        max(screen.width, _NARROWEST),
        initial_indent=indent,
        subsequent_indent=f"{indent}  ",
        break_long_words=False,
        break_on_hyphens=False,
    )


def _painted(text: str, marker: Marker | None, screen: Screen) -> str:
    return click.style(text, fg=_COLOURS[marker]) if marker and screen.colour else text


def _encodable(text: str, encoding: str) -> str:
    try:
        text.encode(encoding)
    except UnicodeEncodeError:
        for symbol, stand_in in _ASCII.items():
            text = text.replace(symbol, stand_in)
        text = re.sub(f"[{table.SUPERSCRIPTS}]+", lambda run: f"[{run[0].translate(_LOWER)}]", text)
    return text.encode(encoding, errors="replace").decode(encoding)
