"""Reading the numbers that a command prints or writes."""

import re
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from speedstats.core import decoding
from speedstats.core.errors import InputError
from speedstats.core.text import ANSI_ESCAPE
from speedstats.core.units import size_text
from speedstats.formats import reading
from speedstats.formats.choices import Choices
from speedstats.formats.sides import latest
from speedstats.formats.source import Source
from speedstats.formats.tables import numbers, titles
from speedstats.measure.command import Finished
from speedstats.measure.faults import SideFault
from speedstats.measure.readings import Reading
from speedstats.plan.config import Command
from speedstats.plan.quantities import Quantity
from speedstats.plan.workloads import OUT
from speedstats.results.records import STATUS_METRIC, Case


def extracted(command: Command, run: Finished) -> Iterator[Reading]:
    """Several matches are repeats, and their mean counts. Raise InputError if there is none."""
    if not command.extract:
        return
    text = "\n".join(map(_text, (run.stdout, run.stderr)))
    for name, pattern in (each.split("=", 1) for each in command.extract):
        matches = re.finditer(pattern, text, re.MULTILINE)
        cells = [(match[match.re.groups] or "").strip().rstrip(".,") for match in matches]
        if not cells:
            raise InputError(f"Nothing in its output matches {pattern}, which {name} comes from.")
        mark = numbers.decimal_mark(cells, ",")
        found = [numbers.parse_number(cell, mark) for cell in cells]
        if None in found:
            raise InputError(f"Its output has {cells[found.index(None)][:50]!r} for {name}.")
        metric = replace(titles.metric_of_title(name), name=name)
        yield Reading(
            quantity=Quantity(metric=metric, unit=titles.column(name).unit),
            samples=(statistics.fmean(each[0] for each in found if each),),
        )


def source_of(command: Command, run: Finished) -> Source | None:
    """Return the results that the command wrote, or None if it was not asked for any."""
    if OUT not in command.run:
        return Source(Path("Its output"), _text(run.stdout)) if command.read_stdout else None
    written = [file for file in run.out.parent.rglob("*") if file.is_file()]
    if len(written) != 1:
        raise InputError(f"It wrote {len(written)} files at {OUT}, where it must write one.")
    name = Path(written[0].name.replace("out", OUT, 1))
    return Source(name, decoding.to_text(_content(written[0]), name))


def rows(
    command: Command, sources: Sequence[Source], first_sources: Sequence[Source]
) -> list[list[Reading]]:
    """Read the sources as `diff` does. The first run's are read with them, to fix the columns."""
    if not sources:
        return []
    choices = Choices(keys=command.keys, metrics=command.metrics)
    contents = reading.read([*sources, *first_sources], choices)
    runs = [latest(each.runs, source.path) for source, each in zip(sources, contents, strict=False)]
    if not all(run.cases for run in runs):
        raise InputError("Its results have no rows.")
    return [[_row(case) for case in run.cases] for run in runs]


def _row(case: Case) -> Reading:
    side = case.candidate
    row = case.id.replace(f" metric={case.params.get('metric')}", "")
    found = Reading(quantity=Quantity(row=row, metric=case.metric, unit=side.unit))
    if side.fault:
        return replace(found, fault=SideFault(side.status, side.fault.message))
    if side.value is None or case.metric.name == STATUS_METRIC:
        return replace(found, fault=SideFault("skipped", "The row has no value."))
    return replace(found, samples=(side.value,))


def _text(path: Path) -> str:
    return ANSI_ESCAPE.sub("", _content(path).decode(errors="replace"))


def _content(path: Path) -> bytes:
    if path.stat().st_size > decoding.MAX_BYTES:
        raise InputError(f"It wrote over the limit of {size_text(decoding.MAX_BYTES)}.")
    return path.read_bytes()
