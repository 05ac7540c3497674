"""What an attempt gave for one of the cases that share it."""

import math
import statistics
from dataclasses import replace

from speedstats.core.units import scale_of
from speedstats.formats.entries import MAX_VALUE
from speedstats.measure.attempt import Attempt
from speedstats.measure.faults import SideFault
from speedstats.measure.readings import Reading
from speedstats.plan.cases import PlannedCase
from speedstats.plan.quantities import Quantity
from speedstats.results.records import Figure, Trial


def part_of(attempt: Attempt, planned: PlannedCase) -> Attempt:
    """Return the attempt with the case's own metric as its samples, or with the case's faults."""
    if not (quantity := planned.quantity):
        return attempt
    trials, faults = {}, dict(attempt.faults)
    for role in attempt.trials.keys() - faults.keys():
        own = attempt.readings.get(role, ())
        reading = next((each for each in own if each.quantity.key == quantity.key), None)
        if fault := _fault(reading, planned, role):
            faults[role] = fault
        elif reading:
            trials[role] = _trial(attempt.trials[role], reading, quantity)
    peaks = attempt.peaks if planned.is_first_of_family else {}
    return replace(attempt, trials=trials, faults=faults, peaks=peaks)


def figures(attempt: Attempt, planned: PlannedCase, role: str) -> list[Figure]:
    """List the metrics that are no case. They are shown once, beside the first case."""
    if role not in attempt.trials or not planned.is_first_of_family:
        return []
    members = planned.family.members if planned.family else (None,)
    taken = {each.key for each in members if each}
    found = [
        (each.quantity.metric.name, each.samples, each.quantity.unit)
        for each in attempt.readings.get(role, ())
        if not each.quantity.row and each.quantity.key not in taken and _are_amounts(each.samples)
    ]
    if None not in members and planned.scenario == "performance":
        found.insert(0, ("time", attempt.trials[role].samples, "ms"))
    return [Figure(name=name, value=statistics.fmean(own), unit=unit) for name, own, unit in found]


def _fault(reading: Reading | None, planned: PlannedCase, role: str) -> SideFault | None:
    assert planned.family and planned.quantity
    quantity = planned.quantity
    if quantity.key in planned.family.lacking.get(role, ()):
        if role == "candidate" and quantity.key in planned.family.required:
            return SideFault("error", "This side no longer gives a metric that was asked for.")
        return SideFault("missing", "This side does not give it.")
    if reading is None:
        advice = "If a measurement is part of its name, give --key." if quantity.row else ""
        return SideFault(
            "error", f"The first run gave it, and a later one did not. {advice}".strip()
        )
    if reading.fault:
        return reading.fault
    if scale_of(reading.quantity.unit)[0] != scale_of(quantity.unit)[0]:
        return SideFault("error", f"Its unit is {reading.quantity.unit!r}, not {quantity.unit!r}.")
    if any(-math.inf < each < 0 for each in reading.samples):
        return SideFault("unsupported", "The value is below zero, so it has no ratio.")
    if quantity.unit == "ms" and not any(reading.samples):
        return SideFault("unsupported", "The time is zero, so it has no ratio.")
    if not _are_amounts(reading.samples + reading.shared_samples):
        return SideFault("error", "The value is not a number, or is beyond 1e18.")
    return None


def _are_amounts(samples: tuple[float, ...]) -> bool:
    return all(0 <= each <= MAX_VALUE for each in samples)


def _trial(timed: Trial, reading: Reading, quantity: Quantity) -> Trial:
    factor = scale_of(reading.quantity.unit)[1] / scale_of(quantity.unit)[1]

    def converted(samples: tuple[float, ...]) -> tuple[float, ...]:
        return tuple(min(float(f"{each * factor:.6g}"), MAX_VALUE) for each in samples)

    return replace(
        timed,
        samples=converted(reading.samples),
        shared_samples=converted(reading.shared_samples),
        step_ms=timed.samples,
        shared_step_ms=timed.shared_samples,
    )
