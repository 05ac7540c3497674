"""Judges a release against an earlier one, case by case, and decides whether it may ship."""

import math
from collections.abc import Iterable
from typing import Literal, NamedTuple

from speedstats.method import verdict
from speedstats.results.records import FAILED_STATUSES, Gate, Interval, Marker, Status

Decision = Literal["go", "no-go", "incomplete"]
EXIT_STATUSES: dict[Decision, int] = {"go": 0, "no-go": 1, "incomplete": 3}
_DECISIONS: dict[Marker, Decision] = {"pass": "go", "fail": "no-go", "unsure": "incomplete"}
TONES = {decision: marker for marker, decision in _DECISIONS.items()}


class Reading(NamedTuple):
    """A reading is one case in one run. Its levels are logarithms, and higher is better."""

    status: Status
    is_excused: bool = False
    segment: int = 0
    level: float | None = None
    low: float | None = None
    high: float | None = None


class Cell(NamedTuple):
    marker: Marker | None
    """The marker is None if the case does not count, because it is not expected to run."""
    word: str
    speed: Interval | None = None


MISSING = Cell("unsure", "missing")


def rank(cell: Cell) -> int:
    """This sort key puts the worst cell first."""
    return {"fail": 0, "unsure": 1}.get(cell.marker or "", 2)


def own_reference(reading: Reading) -> Reading:
    """Derive the earlier release's reading from one that was measured side by side with it."""
    if reading.is_excused or (reading.status == "ok" and reading.level is None):
        return Reading("error" if reading.is_excused else "ok")
    return Reading("ok", False, reading.segment, 0, 0, 0)


def judge(before: Reading | None, now: Reading, tolerance: float, is_valueless: bool) -> Cell:
    if now.status == "missing":
        return MISSING
    was_broken = before is not None and before.status not in ("ok", "missing")
    if was_broken:
        return Cell("pass", "fixed") if now.status == "ok" else Cell(None, "not run by either")
    if now.is_excused and now.status in FAILED_STATUSES:
        return Cell(None, "known failure")
    if now.status == "skipped":
        return Cell("unsure", "skipped")
    if now.status != "ok":
        is_new = before is None or before.status == "missing"
        return Cell("unsure", "fails, never run before") if is_new else Cell("fail", "new failure")
    if is_valueless:
        return Cell("pass", "passes")
    if before is None or before.level is None or now.level is None:
        return Cell("unsure", "nothing to compare with")
    if before.segment != now.segment:
        return Cell("unsure", "another workload, reference or machine")
    return _compared(before, now, now.level - before.level, tolerance)


def _compared(before: Reading, now: Reading, change: float, tolerance: float) -> Cell:
    estimate, gate = math.exp(change), Gate(kind="not_slower", limit=tolerance, enforced=True)
    (down, up), (before_down, before_up) = _margins(now), _margins(before)
    if math.isnan(down + before_down):  # A side without an interval cannot confirm a slowdown.
        bounds = Interval(estimate=estimate, low=estimate, high=estimate)
        is_slower = verdict.marker(gate, bounds, None) == "fail"
        word = f"{verdict.verdict(bounds, tolerance)} (unconfirmed)"
        return Cell("unsure" if is_slower else "pass", word, Interval(estimate=estimate))
    low, high = change - math.hypot(down, before_up), change + math.hypot(up, before_down)
    speed = Interval(estimate=estimate, low=math.exp(low), high=math.exp(high))
    return Cell(verdict.marker(gate, speed, None), verdict.verdict(speed, tolerance), speed)


def _margins(reading: Reading) -> tuple[float, float]:
    if reading.level is None or reading.low is None or reading.high is None:
        return math.nan, math.nan
    return reading.level - reading.low, reading.high - reading.level


def decide(cells: Iterable[Cell]) -> Decision:
    return _DECISIONS[verdict.worst(cell.marker for cell in cells if cell.marker) or "unsure"]
