"""Describes runs and findings in words."""

from collections.abc import Sequence
from datetime import datetime, timezone

from speedstats.core.text import abridged, counted, one_line
from speedstats.history.records import RATIO, Finding, Run, RunRef
from speedstats.reports.change import SPEED, Scale, amount_text, size_text
from speedstats.reports.findings import where_text
from speedstats.reports.quantities import number_text
from speedstats.reports.sides import short_commit
from speedstats.results.builds import range_url
from speedstats.results.measures import Measure
from speedstats.results.records import Marker

SCALES: dict[Measure, Scale] = {
    "speed": SPEED,
    "memory": Scale("less memory", "more memory", follows_value=True),
    "size": Scale("smaller", "larger", follows_value=True),
    "lower": Scale("lower", "higher", follows_value=True),
    "higher": Scale("higher", "lower", follows_value=True, is_lower_better=False),
}
_DISPLAY_UNITS: dict[str, dict[str, float]] = {
    "s": {"s": 1, "ms": 1e-3, "µs": 1e-6, "ns": 1e-9},
    "B": {"GB": 1e9, "MB": 1e6},
}


def day(at: float) -> str:
    return f"{datetime.fromtimestamp(at, timezone.utc):%Y-%m-%d}"


def minute(at: float) -> str:
    return f"{datetime.fromtimestamp(at, timezone.utc):%Y-%m-%d %H:%M} UTC"


def run_name(run: Run | RunRef) -> str:
    """Name a run like this: `1a2b3c4d5 (2.15.0.dev20260331, 2026-03-31)`."""
    first, *rest = filter(None, [short_commit(run.sha), run.version, day(run.at)])
    return one_line(f"{first} ({', '.join(rest)})" if rest else first)


def tone(finding: Finding) -> Marker:
    return "unsure" if finding.trouble in ("late", "vanished") else "fail"


def title(finding: Finding) -> str:
    cases = _subject([*finding.cases])
    where = f": all {where_text(finding.where)}" if finding.where else ""
    texts = {
        "late": "A run is overdue",
        "unbuilt": f"It could not be run: {finding.signature}",
        "failed": f"{cases} began to fail: {finding.signature}",
        "vanished": f"{cases} stopped being run{where}",
    }
    return one_line(texts.get(finding.trouble) or f"{_slowdowns(finding)}{where}")


def change_text(speed: float, measure: Measure) -> str:
    """Word a change, such as `11% slower` or `20% more memory`."""
    return size_text(speed, SCALES[measure])


def case_change(finding: Finding, name: str) -> str:
    """Word one case's slowdown, such as `11% slower (100.0 ms → 111.0 ms)`, if it is one."""
    speed, levels = finding.cases[name], finding.levels.get(name)
    if not (speed and levels):
        return change_text(speed, "speed") if speed else ""
    values = " → ".join(value_text(each, levels.unit) for each in (levels.before, levels.after))
    opening = "relative speed " if (levels.unit, levels.measure) == (RATIO, "speed") else ""
    return f"{change_text(speed, levels.measure)} ({opening}{values})"


def value_text(value: float, unit: str) -> str:
    factor, shown = display_unit(value, unit)
    return f"{number_text(value * factor)} {'' if unit == RATIO else shown}".strip()


def display_unit(value: float, unit: str) -> tuple[float, str]:
    """Choose a readable unit for the value. Return the factor to multiply by, and the unit."""
    sizes = _DISPLAY_UNITS.get(unit, {})
    return next(((1 / size, name) for name, size in sizes.items() if value >= size), (1, unit))


def _subject(names: Sequence[str]) -> str:
    return abridged(names[0], 200) if len(names) == 1 else counted(len(names), "case")


def _slowdowns(finding: Finding) -> str:
    by_measure: dict[Measure, dict[str, float]] = {}
    for name, speed in finding.cases.items():
        measure = finding.levels[name].measure if name in finding.levels else "speed"
        by_measure.setdefault(measure, {})[name] = speed or 1
    parts = []
    for measure, own in by_measure.items():
        ends = (amount_text(pick(own.values()), SCALES[measure]) for pick in (max, min))
        verbs = ("began to use", "drifted to") if measure == "memory" else ("became", "drifted")
        size = f"{' to '.join(dict.fromkeys(ends))} {SCALES[measure].worse}"
        parts.append(f"{_subject([*own])} {verbs[finding.trouble == 'drift']} {size}")
    return ", and ".join(parts)


def span(finding: Finding) -> str:
    good, bad = finding.good, finding.bad
    if good and bad and finding.trouble == "drift":
        return f"Gradually, between {run_name(good)} and {run_name(bad)}."
    if good and bad:
        return f"Last good {run_name(good)}, first bad {run_name(bad)}."
    if good:
        return f"The last run was {run_name(good)}."
    return f"Since {run_name(bad)}." if bad else ""


def compare_url(finding: Finding) -> str:
    good, bad = finding.good, finding.bad
    return range_url(bad.commits_url, good.sha, bad.sha) if good and bad else ""
