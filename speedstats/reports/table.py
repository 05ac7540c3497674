"""The table of cases and its numbered notes, as safe plain text that a format then lays out."""

from collections.abc import Sequence
from dataclasses import dataclass

from speedstats.core.text import listed, one_line
from speedstats.core.units import size_text
from speedstats.method.case_state import is_pending
from speedstats.reports import axes, notes, quantities, sides, verdicts
from speedstats.reports.notes import Note
from speedstats.results.records import STATUS_METRIC, Case, Result

SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹"
_TO_SUPERSCRIPT = str.maketrans("0123456789", SUPERSCRIPTS)
_MEMORIES = {"peak memory": "host_bytes", "on the device": "device_bytes"}


@dataclass(frozen=True, kw_only=True)
class Row:
    case: Case
    cells: tuple[str, ...]
    """The last cell is the verdict, with the numbers of the case's notes."""
    notes: tuple[Note, ...]
    asides: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Table:
    shared: tuple[str, ...]
    titles: tuple[str, ...]
    label_count: int
    """This many columns, from the left, identify the case."""
    alignments: tuple[str, ...]
    rows: tuple[Row, ...]
    notes: dict[Note, str]
    """This maps each distinct note to its number."""


def build(
    result: Result, shown: Sequence[Case] | None = None, side_titles: Sequence[str] = ()
) -> Table:
    """Build the table with a row for each case of `shown`, or for every case by default."""
    shown = result.cases if shown is None else shown
    split = axes.split(result, shown)
    names = sides.names(result)
    numbers = {note: number for number, note in enumerate(notes.build_notes(result), 1)}
    memories = _memory_columns(result)
    has_ratio = sides.are_two_frameworks(result)
    rows = []
    for case, labels, own in zip(shown, split.cells, notes.by_case(result, shown), strict=True):
        marks = sorted({numbers.setdefault(note, len(numbers) + 1) for note in own})
        verdict = verdicts.verdict_text(result, case, with_size=not has_ratio)
        cells = [*labels, *(_value(result, case, role) for role in names)]
        cells += [_speed(case)] if has_ratio else []
        cells += [_memory(result, case, field) for field in memories.values()]
        cells.append(" ".join([verdict, *map(_superscript, marks)]))
        asides = tuple(notes.asides(result, case))
        rows.append(
            Row(case=case, cells=tuple(map(one_line, cells)), notes=tuple(own), asides=asides)
        )
    last = [*memories, "" if result.kind == "run" else "change"]
    last = ["relative speed", *memories, "verdict"] if has_ratio else last
    labels_aligned = [_alignment(column) for column in zip(*split.cells, strict=True)]
    return Table(
        shared=split.shared,
        titles=tuple(map(one_line, [*split.titles, *(side_titles or names.values()), *last])),
        label_count=len(split.titles),
        alignments=(*labels_aligned, *["right"] * len(names), *["left"] * len(last)),
        rows=tuple(rows),
        notes={note: _superscript(number) for note, number in numbers.items()},
    )


def asides(result: Result, rows: Sequence[Row]) -> list[str]:
    """List the rows' asides, each one once, with the cases that it applies to unless it is all."""
    having = [row for row in rows if row.asides]
    names = axes.names(result, [row.case for row in having]) if having else []
    cases: dict[str, list[str]] = {}
    for row, name in zip(having, names, strict=True):
        for text in row.asides:
            cases.setdefault(text, []).append(name)
    return [
        text if len(own) == len(result.cases) else f"{listed(own, 3)} · {text}"
        for text, own in cases.items()
    ]


def _superscript(number: int) -> str:
    return str(number).translate(_TO_SUPERSCRIPT)


def _value(result: Result, case: Case, role: str) -> str:
    side = sides.measurement(case, role)
    if side is None or (side.status == "missing" and is_pending(result, case)):
        return "–"
    if side.status == "ok" and case.metric.name == STATUS_METRIC:
        return "ok"
    if side.status == "ok" and side.value is None and "scenario" in case.params:
        return "–"
    if side.status != "ok" or side.value is None:
        return verdicts.status_text(result, side.status)
    return quantities.value_text(side, case.candidate if role == "baseline" else case.baseline)


def _speed(case: Case) -> str:
    return quantities.speed_text(case.relative_speed) if case.relative_speed else "–"


def _memory_columns(result: Result) -> dict[str, str]:
    """Return the title and the field of each kind of memory that was measured."""
    measured = [s.memory for c in result.cases for s in (c.baseline, c.candidate) if s and s.memory]
    return {
        title: field
        for title, field in _MEMORIES.items()
        if any(getattr(memory, field) for memory in measured)
    }


def _memory(result: Result, case: Case, field: str) -> str:
    found = (sides.peak_bytes(sides.measurement(case, r), field) for r in sides.roles(result))
    texts = [size_text(peak) if peak else "–" for peak in found]
    return " to ".join(texts) if {*texts} != {"–"} else "–"


def _alignment(column: tuple[str, ...]) -> str:
    return "right" if "".join(column).isdecimal() else "left"
