"""The values of metrics other than the step's time, as one side gave them in one trial."""

import math
import statistics
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from speedstats.core.units import scale_of
from speedstats.measure.faults import SideFault
from speedstats.plan.quantities import Quantity
from speedstats.results.records import Metric
from speedstats.worker.protocol import Series

_PERCENTILES = (50, 95)
_STREAM_NAMES = {"first": "time_to_first_{}", "between": "time_between_{}s"}


@dataclass(frozen=True, kw_only=True)
class Reading:
    quantity: Quantity
    samples: tuple[float, ...] = ()
    shared_samples: tuple[float, ...] = ()
    fault: SideFault | None = None
    """A row of a command's output can fail while the other rows have values."""


class Report(NamedTuple):
    """What all ranks reported during one sample."""

    seconds: float
    series: Sequence[Series]


def time_quantity(name: str, *, is_default: bool) -> Quantity:
    return Quantity(metric=Metric(name=name), unit="ms", is_default=is_default)


def from_reports(
    turns: Sequence[Report], shared: Sequence[Report], *, is_declared: bool
) -> list[Reading]:
    """`is_declared` says whether the workload took `metrics`, and so asked for its own."""
    on_one_core = dict(_values(shared, is_shared=True))
    return [
        Reading(
            quantity=replace(quantity, is_default=quantity.is_default and is_declared),
            samples=values,
            shared_samples=on_one_core.get(quantity, ()),
        )
        for quantity, values in _values(turns, is_shared=False)
    ]


def joined(runs: Sequence[Sequence[Reading]]) -> list[Reading]:
    """Join the readings of several runs. A quantity keeps its first fault, and needs every run."""
    found: dict[object, list[Reading]] = defaultdict(list)
    for reading in (each for run in runs for each in run):
        found[reading.quantity.key].append(reading)
    return [
        replace(
            own[0],
            samples=tuple(sample for each in own for sample in each.samples),
            fault=next((each.fault for each in own if each.fault), None),
        )
        for own in found.values()
        if len(own) == len(runs)
    ]


def _values(
    reports: Sequence[Report], *, is_shared: bool
) -> Iterator[tuple[Quantity, tuple[float, ...]]]:
    for (kind, name), own in _by_name(reports).items():
        samples = [[v for each in series for v in each.values] for _, series in own]
        if kind == "count":
            rates = (sum(amounts) / s for amounts, (s, _) in zip(samples, own, strict=True))
            yield _rate(name), tuple(rates)
        elif kind != "value":
            yield from _stream_times(kind, name, samples)
        elif not is_shared:  # The workload's own clock would include the other side's time.
            first = own[0].series[0]
            metric = Metric(name=name, better="higher" if first.better == "higher" else "lower")
            metric = metric if first.better else replace(metric, direction="unknown")
            quantity = Quantity(metric=metric, unit=first.unit, is_recorded=True)
            yield quantity, (_mean([each for sample in samples for each in sample], first.unit),)


def _mean(values: Sequence[float], unit: str) -> float:
    is_rate = scale_of(unit)[0].endswith("/time") and all(0 < each < math.inf for each in values)
    return statistics.harmonic_mean(values) if is_rate else sum(values) / len(values)


def _by_name(reports: Sequence[Report]) -> Mapping[tuple[str, str], list[Report]]:
    found: dict[tuple[str, str], list[Report]] = defaultdict(list)
    for seconds, series in reports:
        for key in dict.fromkeys((each.kind, each.name) for each in series):
            found[key].append(Report(seconds, [s for s in series if (s.kind, s.name) == key]))
    return found


def _rate(name: str) -> Quantity:
    metric = Metric(name=f"{name}/s", better="higher")
    return Quantity(metric=metric, unit=metric.name, is_throughput=True)


def _stream_times(
    kind: str, item: str, samples_s: Sequence[Sequence[float]]
) -> Iterator[tuple[Quantity, tuple[float, ...]]]:
    """A mean has a value for each sample, and a percentile one for the whole trial."""
    name = _STREAM_NAMES[kind].format(item)
    means = tuple(1000 * statistics.fmean(each) for each in samples_s)
    yield time_quantity(name, is_default=kind == "first"), means
    pooled = [1000 * each for sample in samples_s for each in sample]
    cuts = statistics.quantiles(pooled * (2 if len(pooled) < 2 else 1), n=100, method="inclusive")
    for percent in _PERCENTILES:
        yield time_quantity(f"{name}_p{percent}", is_default=False), (cuts[percent - 1],)
