"""The HTML format: a page with an interval plot, and each case's samples, phases and logs."""

import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import jinja2

from speedstats.core.text import one_line, printable_log
from speedstats.core.units import scale_of
from speedstats.reports import header, notes, quantities, sides, verdicts
from speedstats.reports.digest import Digest, digest_of
from speedstats.results.records import Case, Measurement, Result

WEB = Path(__file__).with_name("web")
_MAX_TICKS = 150
_MAX_HALF_WIDTH = math.log(4)


@dataclass(frozen=True, kw_only=True)
class _Row:
    case: Case
    values: list[str]
    speed: str
    verdict: str
    notes: list[str]
    plot: tuple[float, float, float] | None
    """These are the interval's ends and its estimate, in percent of the plot's width."""
    cut_ends: list[int]
    """This has 0 or 100 for each edge of the plot that the interval goes beyond."""
    dots: list[tuple[str, str]]
    """Each side has its name, and its samples as an SVG path."""
    scale: list[str]
    logs: list[tuple[str, str]]


def render(result: Result) -> str:
    """Return the page as one file, with its style sheet inside."""
    digest = digest_of(result)
    ranked = replace(result, cases=tuple(sorted(result.cases, key=verdicts.urgency)))
    style = (WEB / "static" / "style.css").read_text("utf-8")
    return page("run.html", style=style, **run_facts(ranked, digest))


def page(template: str, **facts: Any) -> str:
    return _templates().get_template(template).render(markers=verdicts.MARKERS, **facts)


def run_facts(result: Result, digest: Digest) -> dict[str, Any]:
    """Return the variables of `run.html`. The result may hold only the cases of one page."""
    band = math.log1p(result.settings.tolerance)
    speeds = [case.relative_speed.estimate for case in result.cases if case.relative_speed]
    largest = max(2 * band, 0.01, *(abs(math.log(speed)) for speed in speeds))
    half_width = min(1.3 * largest, _MAX_HALF_WIDTH)
    axis = [f"{math.exp(-half_width):.2f}", "1", f"{math.exp(half_width):.2f}"]
    cases = zip(result.cases, notes.by_case(result, result.cases), strict=True)
    return {
        "title": header.title(result),
        "digest": digest,
        "result": result,
        "origins": header.origins(result),
        "names": [*sides.names(result).values()],
        "warnings": notes.general_warnings(result),
        "builds": list(sides.build_faults(result).values()),
        "axis": axis if speeds else [],
        "band": min(100 * band / half_width, 100),
        "rows": [_row(result, case, case_notes, half_width) for case, case_notes in cases],
    }


@functools.cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(WEB / "templates"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    templates.filters |= {"line": one_line, "log": printable_log, "number": quantities.number_text}
    return templates


def _row(result: Result, case: Case, case_notes: list[notes.Note], half_width: float) -> _Row:
    def place(ratio: float) -> float:
        return round(min(max(50 + 50 * math.log(max(ratio, 1e-300)) / half_width, 0), 100), 1)

    speed = case.relative_speed
    named = [(name, sides.measurement(case, role)) for role, name in sides.names(result).items()]
    samples = [(name, sorted(_samples(side)), side) for name, side in named if side and side.trials]
    all_samples = [each for _, found, _ in samples for each in found]
    low, high = min(all_samples, default=0), max(all_samples, default=0)
    ends = speed and [speed.estimate if end is None else end for end in (speed.low, speed.high)]
    unit = next((side.unit for _, _, side in samples), "")
    return _Row(
        case=case,
        values=[_value(result, side, case) for _, side in named],
        speed=quantities.speed_text(speed) if speed else "",
        verdict=verdicts.verdict_text(result, case) or "measured",
        notes=[*(note.text for note in case_notes), *notes.asides(result, case)],
        plot=(place(ends[0]), place(ends[1]), place(speed.estimate)) if speed and ends else None,
        cut_ends=sorted(
            {100 * (e > 1) for e in ends or () if abs(math.log(max(e, 1e-300))) > half_width}
        ),
        dots=[(name, _svg_path(found, low, high)) for name, found, _ in samples],
        scale=[_sample_text(each, unit) for each in (low, high)] if all_samples else [],
        logs=[(name, s.fault.log) for name, s in named if s and s.fault and s.fault.log],
    )


def _value(result: Result, side: Measurement | None, case: Case) -> str:
    if side and side.value is not None:
        other = case.baseline if side is case.candidate else case.candidate
        return quantities.value_text(side, other)
    return verdicts.status_text(result, side.status) if side and side.status != "ok" else "–"


def _samples(side: Measurement) -> Iterator[float]:
    size = scale_of(side.unit)[1]
    return (sample * size for trial in side.trials for sample in trial.samples)


def _sample_text(sample: float, unit: str) -> str:
    side = Measurement(status="ok", value=sample / scale_of(unit)[1], unit=unit)
    return quantities.value_text(side, None)


def _svg_path(samples: list[float], low: float, high: float) -> str:
    """Draw a tick for each sorted sample. If there are very many, draw evenly spaced ones."""
    shown = samples[:: len(samples) // _MAX_TICKS + 1] + samples[-1:]
    places = {round(1000 * (each - low) / (high - low or 1)) for each in shown}
    return "".join(f"M{place} 0v10" for place in sorted(places))
