"""What a workload reports besides its time. A workload gets this by a parameter named `metrics`."""

from __future__ import annotations

import time
from typing import Callable

from .protocol import Series
from .refusals import Misused

MAX_METRICS = 100
MAX_VALUES = 20_000
"""A sample keeps this many values of each metric."""


class Metrics:
    def __init__(self) -> None:
        self._series: dict[tuple[str, str], Series] = {}
        self._fixed: list[Series] = []
        self._clock = time.perf_counter
        self._step_started = 0.0
        self._last_items: dict[str, float] = {}
        self._has_stepped = self._has_items = False

    def count(self, **amounts: float) -> None:
        """Count a step's work, as in `count(tokens=512)`. That gives a throughput."""
        for name, amount in amounts.items():
            total = self._values("count", name) or self._add("count", name, 0)
            total[0] += float(amount)

    def record(self, name: str, value: float, unit: str = "", better: str | None = None) -> None:
        """Report a value of this step. `better` is `lower` or `higher`, unless the unit tells."""
        if better not in (None, "lower", "higher"):
            raise Misused(f"The metric {name} has better={better!r}. Give 'lower' or 'higher'.")
        self._add("value", str(name), float(value), str(unit), better)

    def item(self, name: str = "item") -> None:
        """Say that the step has just produced one item of a stream, such as a token."""
        now, last = self._clock(), self._last_items.get(name)
        if last is None:
            self._add("first", name, now - self._step_started)
        else:
            self._add("between", name, now - last)
        self._last_items[name], self._has_items = now, True

    # The methods from here on are for the worker, and not for workloads.

    def end_build(self) -> None:
        """What was counted or recorded while the workload was built holds for every step."""
        self._fixed = [each for each in self._series.values() if each.kind in ("count", "value")]
        self._has_items = False

    def start_sample(
        self, step: Callable[[], object], clock: Callable[[], float]
    ) -> Callable[[], object]:
        """Return the step to time. One that gives no items is left as it is, and costs no more."""
        self._series, self._clock = {}, clock
        if self._has_stepped and not self._has_items:
            return step

        def watched() -> object:
            self._last_items, self._step_started = {}, clock()
            return step()

        return watched

    def end_sample(self, steps: int) -> list[Series]:
        self._has_stepped = True
        for each in self._fixed:
            if each.kind == "count":
                self.count(**{each.name: steps * each.values[0]})
            else:
                self._series.setdefault((each.kind, each.name), each)
        found, self._series = list(self._series.values()), {}
        return found

    def forget_items(self) -> None:
        self._has_items = False

    def _values(self, kind: str, name: str) -> list[float]:
        return self._series[kind, name].values if (kind, name) in self._series else []

    def _add(
        self, kind: str, name: str, value: float, unit: str = "", better: str | None = None
    ) -> list[float]:
        if (kind, name) not in self._series:
            if len(self._series) >= MAX_METRICS:
                raise Misused(f"A workload may report {MAX_METRICS} metrics. Use fixed names.")
            self._series[kind, name] = Series(kind, name, unit, better, [])
        values = self._series[kind, name].values
        if len(values) < MAX_VALUES:
            values.append(value)
        return values
