"""Judges a release against an earlier one, case by case, and decides whether it may ship."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import Literal, NamedTuple

from speedstats.history.queries import Point
from speedstats.history.wording import SCALES
from speedstats.method import verdict
from speedstats.results.measures import Measure
from speedstats.results.records import FAILED_STATUSES, Gate, Interval, Marker, Verdict

Decision = Literal["go", "no-go", "incomplete"]
EXIT_STATUSES: dict[Decision, int] = {"go": 0, "no-go": 1, "incomplete": 3}
_DECISIONS: dict[Marker, Decision] = {"pass": "go", "fail": "no-go", "unsure": "incomplete"}
TONES = {decision: marker for marker, decision in _DECISIONS.items()}
_PLURALS = {
    "new failure": "new failures",
    "known failure": "known failures",
    "fails in both": "fail in both",
    "fails, never run before": "fail, never run before",
    "passes": "pass",
}


class Cell(NamedTuple):
    marker: Marker | None
    """The marker is None if the case does not count, because it is not expected to run."""
    word: str
    speed: Interval | None = None
    verdict: Verdict | None = None
    run: str = ""
    """This is the key of the run that the cell shows."""
    label: str = ""
    """If the release has several labelled builds, this is the one that the cell shows."""


MISSING = Cell("unsure", "missing")
NEW_FAILURE = Cell("fail", "new failure")
INCOMPARABLE = Cell("unsure", "another workload, reference or machine")


def rank(cell: Cell) -> int:
    """This sort key puts cells that fail first, and then those that are unsure."""
    return {"fail": 0, "unsure": 1}.get(cell.marker or "", 2)


def severity(cell: Cell) -> tuple[bool, float, int]:
    """This sort key puts new failures first, and then the largest slowdowns, confirmed or not."""
    speed = cell.speed.estimate if cell.speed else float(cell.marker != "fail")
    return rank(cell) == 2, speed, rank(cell)


def own_reference(point: Point) -> Point:
    """Derive the earlier release's point from one that was measured side by side with it."""
    if point.is_excused or (point.status == "ok" and point.level is None):
        return point._replace(status="error" if point.is_excused else "ok", level=None)
    return point._replace(status="ok", level=0, low=0, high=0)


def judge(before: Point | None, now: Point, tolerance: float, measure: Measure | None) -> Cell:
    """Judge one case. It has no `measure` if it only passes or fails."""
    if now.status == "missing":
        return MISSING
    if before is not None and before.status not in ("ok", "missing"):
        word = "fails in both" if now.status in FAILED_STATUSES else "not run by either"
        return Cell("pass", "fixed") if now.status == "ok" else Cell(None, word)
    if now.is_excused and now.status in FAILED_STATUSES:
        return Cell(None, "known failure")
    if now.status == "skipped":
        return Cell("unsure", "skipped")
    if now.status != "ok":
        is_new = before is None or before.status == "missing"
        return Cell("unsure", "fails, never run before") if is_new else NEW_FAILURE
    if not measure:
        return Cell("pass", "passes")
    if before is None or before.level is None or now.level is None:
        return Cell("unsure", "nothing to compare with")
    if before.segment != now.segment:
        return INCOMPARABLE
    return _compared(before, now, now.level - before.level, tolerance, measure)


def _compared(before: Point, now: Point, change: float, tolerance: float, measure: Measure) -> Cell:
    (down, up), (before_down, before_up) = _margins(now), _margins(before)
    estimate, has_interval = math.exp(change), not math.isnan(down + before_down)
    low, high = change - math.hypot(down, before_up), change + math.hypot(up, before_down)
    ends = map(math.exp, (low, high) if has_interval else (change, change))
    speed = Interval(estimate=estimate, low=next(ends), high=next(ends))
    found = verdict.verdict(speed, tolerance)
    marker = verdict.marker(Gate(kind="not_slower", limit=tolerance, enforced=True), speed, None)
    word = {"slower": SCALES[measure].worse, "faster": SCALES[measure].better}.get(found, found)
    if has_interval:
        return Cell(marker, word, speed, found)
    # A side without an interval cannot confirm a slowdown.
    marker = "unsure" if marker == "fail" else "pass"
    return Cell(marker, f"{word} (unconfirmed)", Interval(estimate=estimate), found)


def _margins(point: Point) -> tuple[float, float]:
    if point.level is None or point.low is None or point.high is None:
        return math.nan, math.nan
    return point.level - point.low, point.high - point.level


def tally(cells: Iterable[Cell]) -> str:
    """Count the cells by their words, as in `3 slower, 2 new failures`."""
    texts = []
    for word, count in Counter(cell.word for cell in cells).most_common():
        texts.append(f"{count:,} {_PLURALS.get(word, word) if count > 1 else word}")
    return ", ".join(texts)


def decide(cells: Iterable[Cell]) -> Decision:
    return _DECISIONS[verdict.worst(cell.marker for cell in cells if cell.marker) or "unsure"]
