"""The terminal format, for a person at a terminal or reading a CI log."""

import re
import textwrap
from dataclasses import dataclass

import click
from tabulate import tabulate

from speedstats.core.text import counted, one_line
from speedstats.method.case_state import is_noise, is_unchanged
from speedstats.method.stored_cases import is_stored
from speedstats.reports import findings, header, notes, outcome, table, where
from speedstats.reports.verdicts import MARKERS, urgency
from speedstats.results.records import Case, Marker, Result

_COLOURS: dict[Marker, str] = {"pass": "green", "unsure": "yellow", "fail": "red"}
_MIN_WIDTH = 20
_MARKER_WIDTH = 4
_SCREENFUL = 30
# Each replacement is as wide as its symbol, so that columns stay aligned.
_ASCII = {"✔️": "ok", "❔": "??", "❌": "!!", "×": "x", "–": "-", "·": "|", "µ": "u", "…": "~"}
_ASCII |= {"→": ">", "±": "~", "“": '"', "”": '"'}
_FROM_SUPERSCRIPT = str.maketrans(table.SUPERSCRIPTS, "0123456789")


@dataclass(frozen=True, kw_only=True)
class Screen:
    width: int | None = None
    """Prose wraps at this width, and the rows of a wider table are stacked. Logs are not cut."""
    colour: bool = False
    encoding: str = "utf-8"


_PLAIN = Screen()


def render(result: Result, screen: Screen = _PLAIN) -> str:
    shown = _cases_to_show(result)
    cases = table.build(result, shown)
    rows = _rows(cases, screen)
    if hidden := len(result.cases) - len(shown):
        reason = "passed" if result.kind == "run" else "did not change, or stayed within the noise"
        remark = f"Not listed: {counted(hidden, 'case')} that {reason}. --format csv has them all."
        rows.append(_prose(remark, screen))
    summary = outcome.summarize(result)
    decision = _coloured(_prose(summary.decision, screen), summary.tone, screen)
    places = [place.text() for place in where.places(result)]
    method = [*table.asides(result, cases.rows), *header.method(result)]
    blocks = [
        [_finding(result, summary, screen)],
        [_prose(line, screen) for line in (*places, *findings.sentences(result))],
        _header(result, cases, screen),
        rows,
        _notes(result, cases, screen),
        [_prose(line, screen) for line in method],
        [line for line in (_prose(summary.detail, screen), decision) if line],
    ]
    text = "\n\n".join("\n".join(block) for block in blocks if block) + "\n"
    return _encodable(text, screen.encoding)


def fit_to_screen(text: str, screen: Screen) -> str:
    """Adapt any text to the screen. A line that is too wide continues, indented, on the next."""
    lines = []
    for line in text.split("\n"):
        if screen.width and len(line) > screen.width:
            line = _wrap(re.sub(r"(?<=\S)  +", " · ", line), screen.width, "", "    ")
        lines.append(line)
    return _encodable("\n".join(lines), screen.encoding)


def _cases_to_show(result: Result) -> list[Case]:
    """Keep a measured run whole and in order. Of many stored cases, keep the worst, in front."""
    if not is_stored(result):
        return list(result.cases)
    shown = [
        case
        for case in result.cases
        if len(result.cases) <= _SCREENFUL or _is_notable(result, case)
    ]
    return sorted(shown, key=urgency)


def _is_notable(result: Result, case: Case) -> bool:
    is_quiet = is_unchanged(case) or is_noise(result, case)
    return not is_quiet and bool(case.verdict or case.marker in ("fail", "unsure"))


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
        _coloured(f"{MARKERS[marker] if marker else '  '}  {line}".rstrip(), marker, screen)
        for marker, line in zip(markers, laid_out.split("\n"), strict=True)
    ]


def _stacked(cases: table.Table, row: table.Row, screen: Screen) -> list[str]:
    """Lay a row out on two lines: the case and its verdict, and below them its numbers."""
    named = [f"{title} {cell}" for title, cell in zip(cases.titles, row.cells, strict=True)]
    labels = [named[n] for n in range(cases.label_count) if row.cells[n]]
    opening = ": ".join(filter(None, [", ".join(labels), row.cells[-1]]))
    indent, marker = " " * _MARKER_WIDTH, MARKERS[row.case.marker] if row.case.marker else "  "
    first = f"{marker}  {_prose(opening, screen, indent).lstrip()}"
    numbers = _prose(" · ".join(named[cases.label_count : -1]), screen, indent)
    return [_coloured(first, row.case.marker, screen), numbers]


def _notes(result: Result, cases: table.Table, screen: Screen) -> list[str]:
    lines = []
    for note, number in cases.notes.items():
        lines.append(_prose(f"{number} {note.text}", screen))
        lines += [f"  | {line}" for line in note.log]
    return lines + [_prose(warning, screen) for warning in notes.general_warnings(result)]


def _finding(result: Result, summary: outcome.Summary, screen: Screen) -> str:
    indent = " " * _MARKER_WIDTH
    text = _prose(f"{summary.headline} {outcome.consequence(result)}", screen, indent).lstrip()
    return _coloured(f"{MARKERS[summary.tone]}  {text}", summary.tone, screen)


def _prose(text: str, screen: Screen, indent: str = "") -> str:
    if screen.width is None:
        return indent + one_line(text)
    return _wrap(one_line(text), screen.width, indent, f"{indent}  ")


def _wrap(text: str, width: int, first_indent: str, later_indent: str) -> str:
    wrapper = textwrap.TextWrapper(max(width, _MIN_WIDTH), first_indent, later_indent)
    wrapper.break_long_words = wrapper.break_on_hyphens = False
    return wrapper.fill(text)


def _coloured(text: str, marker: Marker | None, screen: Screen) -> str:
    return click.style(text, fg=_COLOURS[marker]) if marker and screen.colour else text


def _encodable(text: str, encoding: str) -> str:
    try:
        text.encode(encoding)
    except UnicodeEncodeError:
        for symbol, replacement in _ASCII.items():
            text = text.replace(symbol, replacement)
        text = re.sub(f"[{table.SUPERSCRIPTS}]+", r"[\g<0>]", text).translate(_FROM_SUPERSCRIPT)
    return text.encode(encoding, errors="replace").decode(encoding)
