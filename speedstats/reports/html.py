"""The run page: an interval plot, with each case's samples, phases and logs."""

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
from speedstats.results.records import Case, Measurement, Result, Side

WEB = Path(__file__).with_name("web")
_MOST_DOTS = 150
_WIDEST = math.log(4)


@dataclass(frozen=True, kw_only=True)
class _Row:
    case: Case
    values: list[str]
    speed: str
    verdict: str
    notes: list[str]
    plot: tuple[float, float, float] | None
    """The interval's ends and the estimate, as percentages of the plot's width."""
    dots: list[tuple[str, str]]
    """Each side's name, and its samples as an SVG path."""
    scale: list[str]
    logs: list[tuple[str, str]]


def render(result: Result) -> str:
    """As one file."""
    digest = digest_of(result)
    ranked = replace(result, cases=tuple(sorted(result.cases, key=verdicts.urgency)))
    style = (WEB / "static" / "style.css").read_text("utf-8")
    return page("run.html", style=style, **run_facts(ranked, digest))


def page(template: str, **facts: Any) -> str:
    return _templates().get_template(template).render(markers=verdicts.MARKERS, **facts)


def run_facts(result: Result, digest: Digest) -> dict[str, Any]:
    """For the cases that the result holds, which may be one page's."""
    band = math.log1p(result.settings.tolerance)
    speeds = [case.relative_speed.estimate for case in result.cases if case.relative_speed]
    reach = min(1.3 * max([2 * band, 0.01, *(abs(math.log(each)) for each in speeds)]), _WIDEST)
    own_notes = notes.by_case(result, result.cases)
    return {
        "title": header.title(result),
        "digest": digest,
        "result": result,
        "origins": header.origins(result),
        "names": [*sides.names(result).values()],
        "warnings": notes.general_warnings(result),
        "builds": [side.fault for side in sides.roles(result).values() if side and side.fault],
        "axis": [f"{math.exp(-reach):.2f}", "1", f"{math.exp(reach):.2f}"] if speeds else [],
        "band": min(100 * band / reach, 100),
        "rows": [
            _row(result, c, own, reach) for c, own in zip(result.cases, own_notes, strict=True)
        ],
    }


def without_logs(result: Result) -> Result:
    """For anyone's eyes: nor the command, origins and variables, which may hold secrets."""

    def quiet(holder: Any) -> Any:
        return (
            replace(holder, fault=replace(holder.fault, log=""))
            if holder and holder.fault
            else holder
        )

    def plain(side: Side | None) -> Any:
        return side and quiet(replace(side, env=dict.fromkeys(side.env, "…"), origin=""))

    cases = (
        replace(c, baseline=quiet(c.baseline), candidate=quiet(c.candidate)) for c in result.cases
    )
    return replace(
        result,
        command="",
        baseline=plain(result.baseline),
        candidate=plain(result.candidate),
        cases=tuple(cases),
    )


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
    templates.filters |= {"line": one_line, "log": printable_log}
    return templates


def _row(result: Result, case: Case, own: list[notes.Note], reach: float) -> _Row:
    def place(ratio: float) -> float:
        return round(min(max(50 + 50 * math.log(max(ratio, 1e-300)) / reach, 0), 100), 1)

    speed = case.relative_speed
    named = [(name, sides.measurement(case, role)) for role, name in sides.names(result).items()]
    samples = [(name, sorted(_samples(side)), side) for name, side in named if side and side.trials]
    every = [each for _, found, _ in samples for each in found]
    least, most = min(every, default=0), max(every, default=0)
    ends = speed and [speed.estimate if end is None else end for end in (speed.low, speed.high)]
    unit = next((side.unit for _, _, side in samples), "")
    return _Row(
        case=case,
        values=[_value(result, side, case) for _, side in named],
        speed=quantities.speed_text(speed) if speed else "",
        verdict=verdicts.verdict_text(result, case) or "measured",
        notes=[note.text for note in own],
        plot=(place(ends[0]), place(ends[1]), place(speed.estimate)) if speed and ends else None,
        dots=[(name, _path(found, least, most)) for name, found, _ in samples],
        scale=[_sample_text(each, unit) for each in (least, most)] if every else [],
        logs=[(name, s.fault.log) for name, s in named if s and s.fault and s.fault.log],
    )


def _value(result: Result, side: Measurement | None, case: Case) -> str:
    if side is None or side.value is None:
        return (
            "–"
            if side is None or side.status == "ok"
            else verdicts.status_text(result, side.status)
        )
    return quantities.value_text(side, case.baseline if side is case.candidate else case.candidate)


def _samples(side: Measurement) -> Iterator[float]:
    size = scale_of(side.unit)[1]
    return (sample * size for trial in side.trials for sample in trial.samples)


def _sample_text(sample: float, unit: str) -> str:
    side = Measurement(status="ok", value=sample / scale_of(unit)[1], unit=unit)
    return quantities.value_text(side, None)


def _path(samples: list[float], least: float, most: float) -> str:
    """A tick for each, or for evenly spaced ones among very many."""
    shown = samples[:: len(samples) // _MOST_DOTS + 1] + samples[-1:]
    places = {round(1000 * (each - least) / (most - least or 1)) for each in shown}
    return "".join(f"M{place} 0v10" for place in sorted(places))
