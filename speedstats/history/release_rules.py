"""A release against an earlier one, case by case, and whether it may go out."""

import math
from collections.abc import Iterable
from typing import Literal, NamedTuple

from speedstats.method import verdict
from speedstats.results.records import FAILED_STATUSES, Gate, Interval, Marker, Status

Decision = Literal["go", "no-go", "incomplete"]
EXIT_STATUSES: dict[Decision, int] = {"go": 0, "no-go": 1, "incomplete": 3}


class Reading(NamedTuple):
    """One case in one run. The levels are logarithms, and higher is better."""

    status: Status
    is_excused: bool = False
    segment: int = 0
    level: float | None = None
    low: float | None = None
    high: float | None = None


class Cell(NamedTuple):
    marker: Marker | None
    """None for a case that neither release can do."""
    word: str
    speed: Interval | None = None


MISSING = Cell("unsure", "missing")


def rank(cell: Cell) -> int:
    """The worst first."""
    return {"fail": 0, "unsure": 1}.get(cell.marker or "", 2)


def own_reference(reading: Reading) -> Reading:
    """The earlier release, where that is what the reading was measured against."""
    if reading.is_excused or (reading.status == "ok" and reading.level is None):
        return Reading("error" if reading.is_excused else "ok")
    return Reading("ok", False, reading.segment, 0, 0, 0)


def judge(before: Reading | None, now: Reading, tolerance: float, is_valueless: bool) -> Cell:
    if now.status == "missing":
        return MISSING
    could_not = before is not None and before.status not in ("ok", "missing")
    if now.status != "ok":
        if could_not or (now.is_excused and now.status in FAILED_STATUSES):
            return Cell(None, "not run by either" if could_not else "known failure")
        if before is None or before.status == "missing" or now.status == "skipped":
            return Cell(
                "unsure", "skipped" if now.status == "skipped" else "fails, never run before"
            )
        return Cell("fail", "new failure")
    if could_not or is_valueless:
        return Cell("pass", "fixed" if could_not else "passes")
    if before is None or before.level is None or now.level is None:
        return Cell("unsure", "nothing to compare with")
    if before.segment != now.segment:
        return Cell("unsure", "another workload, reference or machine")
    return _compared(before, now, now.level - before.level, tolerance)


def _compared(before: Reading, now: Reading, change: float, tolerance: float) -> Cell:
    estimate, gate = math.exp(change), Gate(kind="not_slower", limit=tolerance, enforced=True)
    (down, up), (its_down, its_up) = _reach(now), _reach(before)
    if math.isnan(down + its_down):
        bounds = Interval(estimate=estimate, low=estimate, high=estimate)
        is_slower = verdict.marker(gate, bounds, None) == "fail"
        word = f"{verdict.verdict(bounds, tolerance)} (unconfirmed)"
        return Cell("unsure" if is_slower else "pass", word, Interval(estimate=estimate))
    low, high = change - math.hypot(down, its_up), change + math.hypot(up, its_down)
    speed = Interval(estimate=estimate, low=math.exp(low), high=math.exp(high))
    return Cell(verdict.marker(gate, speed, None), verdict.verdict(speed, tolerance), speed)


def _reach(reading: Reading) -> tuple[float, float]:
    if reading.level is None or reading.low is None or reading.high is None:
        return math.nan, math.nan
    return reading.level - reading.low, reading.high - reading.level


def decide(cells: Iterable[Cell]) -> Decision:
    worst = verdict.worst(cell.marker for cell in cells if cell.marker)
    return "go" if worst == "pass" else "no-go" if worst == "fail" else "incomplete"
