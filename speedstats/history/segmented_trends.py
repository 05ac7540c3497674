"""Finds the changes in a series that has several segments.

Each segment has its own trend. Hosted runners mix processors, so segments may take turns, and
each then has few points. Ratios are therefore also examined as one series. A ratio can depend on
the processor, so a step in that series counts only if it also shows within the segments.
"""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import median, mode

from speedstats.history.change_points import LASTING, Shift
from speedstats.history.queries import Point
from speedstats.history.records import RATIO, Segment
from speedstats.history.trends import Trend, is_back, trend

_POINTS_BEFORE = 5
_ERRORS_IN_INTERVAL = 6
"""An interval allows for several cases and looks, so it is about this many standard errors wide."""
_RETIRED_POINTS = 25
"""A segment that took turns with others is no longer expected after this many other points."""


@dataclass(frozen=True)
class SegmentShift:
    shift: Shift
    """Its positions are among all the points of the series."""
    segment: int


@dataclass(frozen=True, kw_only=True)
class SegmentedTrend:
    shifts: tuple[SegmentShift, ...]
    slowdowns: tuple[SegmentShift, ...]
    """These are still present. Several shifts of one drift are one slowdown."""
    now: float
    """This is the level of the last point's segment."""


def segmented_trend(
    points: Sequence[Point], segments: Mapping[int, Segment], tolerance: float
) -> SegmentedTrend:
    """Find the trend of one or more points, oldest first, which all have a level."""
    places: dict[int, list[int]] = {}
    for number, point in enumerate(points):
        places.setdefault(point.segment, []).append(number)
    band = math.log1p(tolerance)
    trends = {key: _trend([points[n] for n in own], tolerance) for key, own in places.items()}
    ratios = {key for key in places if segments[key].unit == RATIO}
    is_mixed = any(places[key][-1] - places[key][0] >= len(places[key]) for key in ratios)
    shared, lasting = _shared_steps(points, ratios, tolerance) if is_mixed else ([], [])
    last = points[-1].segment

    def has_ended(slowdown: SegmentShift) -> bool:
        """Tell whether other segments show that a slowdown is over. Only ratios can."""
        shift, key = slowdown.shift, slowdown.segment
        later = (each.shift for each in shared if each.shift.first_after > shift.first_after)
        fixes = (each for each in later if each.after > each.before)
        if key in ratios and any(is_back(shift, fix.after, band) for fix in fixes):
            return True
        is_replaced = key != last and (not is_mixed or _is_retired(key, points, places))
        return is_replaced and {key, last} <= ratios and is_back(shift, trends[last].now, band)

    def of_segment(
        key: int, shifts: Sequence[Shift], known: Sequence[SegmentShift]
    ) -> Iterator[SegmentShift]:
        for shift in shifts:
            if key not in ratios or not any(_is_same(shift, places[key], k.shift) for k in known):
                yield SegmentShift(_placed(shift, places[key]), key)

    shifts = [each for key in trends for each in of_segment(key, trends[key].shifts, shared)]
    slow = [each for key in trends for each in of_segment(key, trends[key].slowdowns, lasting)]
    return SegmentedTrend(
        shifts=(*shared, *shifts),
        slowdowns=(*lasting, *itertools.filterfalse(has_ended, slow)),
        now=trends[last].now,
    )


def _trend(points: Sequence[Point], tolerance: float) -> Trend:
    errors = [((point.high or 0) - (point.low or 0)) / _ERRORS_IN_INTERVAL for point in points]
    return trend([point.level or 0 for point in points], tolerance, errors)


def _shared_steps(
    points: Sequence[Point], ratios: set[int], tolerance: float
) -> tuple[list[SegmentShift], list[SegmentShift]]:
    """Examine the ratios as one series. Return its steps, and those that are open slowdowns."""
    places = [number for number, point in enumerate(points) if point.segment in ratios]
    own = [points[number] for number in places]
    found = _trend(own, tolerance)
    starts = [0, *(shift.first_after for shift in found.shifts), len(own)]
    steps = {}
    for shift, start, end in zip(found.shifts, starts, starts[2:], strict=False):
        before, after = own[start : shift.last_before + 1], own[shift.first_after : end]
        if not shift.is_drift and _shows_within_segments(shift, before, after):
            step = replace(shift, last_before=_last_unmoved(shift, own, start))
            # An issue watches one segment for the recovery, so that should be a common one.
            usual = mode(point.segment for point in before[-_RETIRED_POINTS:])
            steps[shift] = SegmentShift(_placed(step, places), usual)
    return [*steps.values()], [steps[shift] for shift in found.slowdowns if shift in steps]


def _shows_within_segments(step: Shift, before: Sequence[Point], after: Sequence[Point]) -> bool:
    """Tell whether the first points after a step moved by half of it within their own segments."""
    known = {point.segment for point in before}
    first = [point for point in after if point.segment in known][:LASTING]
    return len(first) == LASTING and all(_has_moved(point, before, step) for point in first)


def _last_unmoved(step: Shift, points: Sequence[Point], start: int) -> int:
    """On a processor with another ratio, a point after the step can look like one before it."""
    places = range(step.last_before, start, -1)
    return next((n for n in places if not _has_moved(points[n], points[:n], step)), start)


def _has_moved(point: Point, before: Sequence[Point], step: Shift) -> bool:
    """Tell whether a point is half a step from its segment's earlier ones. The first one may be."""
    earlier = [each.level or 0 for each in before if each.segment == point.segment]
    if not earlier:
        return True
    move = (point.level or 0) - median(earlier[-_POINTS_BEFORE:])
    return move / (step.after - step.before) >= 0.5


def _is_retired(key: int, points: Sequence[Point], places: Mapping[int, Sequence[int]]) -> bool:
    """Tell whether a segment has long been absent, or newer ones have replaced it."""
    end = places[key][-1]
    is_replaced = all(places[point.segment][0] > end for point in points[-LASTING:])
    return is_replaced or len(points) - end > _RETIRED_POINTS


def _is_same(own: Shift, places: Sequence[int], shared: Shift) -> bool:
    """Tell whether a segment's step is a shared one. Noise may move it by a point either way."""
    first = places[max(own.last_before - 1, 0)]
    last = places[min(own.first_after + 1, len(places) - 1)]
    is_alike = not own.is_drift and (own.after > own.before) == (shared.after > shared.before)
    return is_alike and first < shared.first_after and shared.last_before < last


def _placed(shift: Shift, places: Sequence[int]) -> Shift:
    return replace(
        shift,
        last_before=places[shift.last_before],
        first_after=places[shift.first_after],
        found_at=places[shift.found_at],
    )
