"""Reading the numbers that a command prints or writes."""

import re
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from speedstats.core import decoding
from speedstats.core.errors import InputError
from speedstats.core.text import ANSI_ESCAPE
from speedstats.core.units import scale_of, size_text
from speedstats.formats import reading
from speedstats.formats.choices import Choices
from speedstats.formats.directions import metric_of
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

_CUT_BEFORE = re.compile(r"\d(\.|[eE][-+]?)?\|\d|\d,\|\d{3}(?!\d)|\d[eE]\|[-+]")
_CUT_AFTER = re.compile(r"\d(\.?\d|,\d{3}(?!\d)|[eE][-+]?\d)")


def extracted(command: Command, run: Finished) -> Iterator[Reading]:
    """Several matches are repeats, and their mean counts. Raise InputError if there is none."""
    if not command.extract:
        return
    text = "\n".join(map(_text, (run.stdout, run.stderr)))
    for name, pattern in (each.split("=", 1) for each in command.extract):
        found = [_number(match, name) for match in re.finditer(pattern, text, re.MULTILINE)]
        if not found:
            raise InputError(f"Nothing in its output matches {pattern}, which {name} comes from.")
        title = titles.column(name)
        unit = title.unit or found[0][1]
        metric = titles.metric_of_title(name) if title.unit else metric_of(title.key, unit)
        values = [_in_unit(value, own or unit, unit, name) for value, own in found]
        yield Reading(
            quantity=Quantity(metric=replace(metric, name=name), unit=unit),
            samples=(statistics.fmean(values),),
        )


def _number(match: re.Match[str], name: str) -> tuple[float, str]:
    """Return the matched number, and its unit if that was matched too."""
    start, end = match.span(match.re.groups)
    cell = match.string[max(start, 0) : end].strip().rstrip(".,")
    before, after = match.string[max(start - 3, 0) : start], match.string[end : end + 5]
    is_cut = (start == match.start() and _CUT_BEFORE.search(f"{before}|{cell}")) or (
        end == match.end() and _CUT_AFTER.match(f"{cell[-1:]}{after}")
    )
    if is_cut:
        raise InputError(
            f"The pattern of {name} matches only {cell[:50]!r} of a longer number. "
            r"Use one like ([\d,.]+(?:e[-+]?\d+)?)."
        )
    # A program's own locale is not known, and one run's numbers could not show it.
    if not (found := numbers.parse_number(cell, ".")):
        raise InputError(f"Its output has {cell[:50]!r} for {name}.")
    return found


def _in_unit(value: float, own: str, unit: str, name: str) -> float:
    (kind, size), (wanted_kind, wanted_size) = scale_of(own), scale_of(unit)
    if kind != wanted_kind:
        raise InputError(f"Its output gives {name} in {own}, which does not convert to {unit}.")
    return value * size / wanted_size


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
    extracted_names = {each.partition("=")[0] for each in command.extract}
    metrics = tuple(each for each in command.metrics if each not in extracted_names)
    choices = Choices(keys=command.keys, metrics=metrics)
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
        # Between two builds, a value that only the candidate cannot give is a failure.
        status = "unsupported" if side.status == "skipped" else side.status
        return replace(found, fault=SideFault(status, side.fault.message))
    if side.value is None or case.metric.name == STATUS_METRIC:
        return replace(found, fault=SideFault("skipped", "The row has no value."))
    return replace(found, samples=(side.value,))


def _text(path: Path) -> str:
    return ANSI_ESCAPE.sub("", _content(path).decode(errors="replace"))


def _content(path: Path) -> bytes:
    if path.stat().st_size > decoding.MAX_BYTES:
        raise InputError(f"It wrote over the limit of {size_text(decoding.MAX_BYTES)}.")
    return path.read_bytes()
