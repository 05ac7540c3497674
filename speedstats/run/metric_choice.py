"""Which of the metrics that a workload gives become cases, and which way is better for each."""

import fnmatch
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from speedstats.core.errors import InputError
from speedstats.core.text import listed
from speedstats.core.units import scale_of
from speedstats.formats.directions import metric_of
from speedstats.formats.tables.titles import names_metric
from speedstats.measure.readings import Reading
from speedstats.plan import axes, gates
from speedstats.plan.cases import Family, PlannedCase
from speedstats.plan.config import Command
from speedstats.plan.job import Job
from speedstats.plan.quantities import Quantity
from speedstats.results.records import Metric, Notice

TIME = "time"


class MetricChoice:
    def __init__(self, job: Job, warn: Callable[[Notice], None]) -> None:
        self._job, self._warn = job, warn
        self._seen = {TIME}
        self._is_list_whole = True

    def names_any(self, case: PlannedCase) -> bool:
        """Tell whether the user has named a metric, other than the time, that the case may have."""
        return bool({*self._job.metrics, *self._gated_names(case)} - {TIME})

    def family(
        self,
        case: PlannedCase,
        found: Mapping[str, Sequence[Reading]],
        command: Command | None,
        *,
        is_time_default: bool = False,
    ) -> list[PlannedCase]:
        """Return the cases that one run of `case` serves. `found` is each side's first run."""
        self._is_list_whole &= len(found) == len(self._job.sides)
        by_role = {role: {each.quantity.key for each in own} for role, own in found.items()}
        better = {**self._job.better, **(command.better if command else {})}
        # The order must not depend on which side ran first. A row that failed may lack its unit.
        given = [each for role in sorted(found, reverse=True) for each in found[role]]
        known = {
            each.quantity.key: _directed(each.quantity, better)
            for each in (*given, *(each for each in reversed(given) if not each.fault))
        }
        self._seen.update(each.metric.name for each in known.values())
        wanted = command.metrics if command else self._job.metrics
        named = [each for each in known.values() if _is_among(each, wanted)]
        is_time_named = TIME in wanted and not any(each.row for each in named)
        is_stated = bool(named) or (is_time_named and case.scenario == "performance")
        chosen = [
            each
            for each in known.values()
            if (each in named if is_stated else each.is_default)
            or _is_among(each, self._gated_names(case))
        ]
        chosen = sorted(self._with_directions(chosen, named), key=lambda q: not q.is_throughput)
        has_throughput = any(
            each.is_throughput and all(each.key in own for own in by_role.values())
            for each in chosen
        )
        has_time = is_time_named if is_stated else is_time_default and not has_throughput
        has_time = case.scenario == "performance" and (has_time or self._has_limit(case, chosen))
        members: list[Quantity | None] = [*([None] if has_time else []), *chosen]
        family = Family(
            id=f"{case.id} {case.scenario}",
            members=tuple(members),
            required=frozenset(
                each.key
                for each in chosen
                if not each.row and _is_among(each, [*wanted, *self._gated_names(case)])
            ),
            lacking={
                role: frozenset(each.key for each in chosen if each.key not in own)
                for role, own in by_role.items()
            },
        )
        return [case.as_member(family, each) for each in members]

    def require_all_found(self) -> None:
        """A side that failed may have had the metric, and its failure is reported instead."""
        for name in self._job.metrics if self._is_list_whole else ():
            if not any(_means(name, seen) for seen in self._seen):
                raise InputError(
                    f"No workload gives the metric {name!r}. "
                    f"They give {listed(sorted(self._seen), 20)}."
                )

    def _with_directions(self, chosen: list[Quantity], named: list[Quantity]) -> list[Quantity]:
        """A metric is judged only if it is known which way is better."""
        known = [each for each in chosen if each.metric.direction == "known"]
        if names := sorted({each.metric.name for each in chosen if each not in known}):
            message = f"Nothing says whether higher or lower is better for {listed(names, 10)}"
            remedy = f"Give --better {shlex.quote(f'{names[0]}=higher')}, or =lower."
            if not known or any(each not in known for each in named):
                raise InputError(f"{message}. {remedy}")
            self._warn(Notice(code="direction", message=f"{message}: not judged.", remedy=remedy))
        return known

    def _gated_names(self, case: PlannedCase) -> list[str]:
        return [
            str(name)
            for rule in self._job.suite.gates
            for name in rule.where.get("metric", ())
            if not rule.ungated
            and axes.matches({k: v for k, v in rule.where.items() if k != "metric"}, case.point)
        ]

    def _has_limit(self, case: PlannedCase, chosen: list[Quantity]) -> bool:
        """A limit on the step's time or memory needs a case for the step."""
        # If a row has a metric called time, a gate that names it means that one.
        is_taken = any(each.metric.name == TIME for each in chosen)
        point = {**case.point, "metric": ""} if is_taken else case.point
        kinds = {gate.kind for gate in gates.gates_for(self._job, point)}
        is_named = TIME in self._gated_names(case) and not is_taken
        return is_named or bool(kinds & {"max_time", "max_memory"})


def _directed(quantity: Quantity, better: Mapping[str, str]) -> Quantity:
    """Settle its direction, and have every time in milliseconds."""
    metric = quantity.metric
    if metric.direction != "known" and quantity.is_recorded:
        metric = metric_of(metric.name, quantity.unit)
    for name, way in better.items():
        if _means(name, metric.name):
            metric = Metric(name=metric.name, better="higher" if way == "higher" else "lower")
    unit = "ms" if scale_of(quantity.unit)[0] == "time" else quantity.unit
    return replace(quantity, metric=metric, unit=unit)


def _is_among(quantity: Quantity, names: Iterable[str]) -> bool:
    return any(_means(name, quantity.metric.name) for name in names)


def _means(wanted: str, name: str) -> bool:
    return names_metric(wanted, name) or fnmatch.fnmatchcase(name, wanted)
