"""Taking samples of the sides in alternation, with what the machine did meanwhile."""

import contextlib
import time
from dataclasses import dataclass

import psutil

from speedstats.measure import machine
from speedstats.measure.bench import Bench


@dataclass(frozen=True, kw_only=True)
class Sample:
    steps: int
    seconds: float
    """The slowest rank's."""
    cpu_s: float
    page_faults: int
    others_s: float
    """CPU time of other programs. The kernel counts in ticks, so only a sum means much."""

    @property
    def step_s(self) -> float:
        return self.seconds / self.steps


class Meter:
    def __init__(self, bench: Bench) -> None:
        self.samples: dict[str, list[Sample]] = {role: [] for role in bench.teams}
        self._bench = bench
        self._core: int | None = None
        """Where the last sample of a lone rank ended, and so where the next one starts."""
        self._orders: list[bool] = []
        self._helpers: dict[str, list[psutil.Process]] = {}

    @property
    def live(self) -> dict[str, list[Sample]]:
        """The samples of the sides that have had no fault."""
        return {role: self.samples[role] for role in self._bench.teams}

    def round(self, steps: int, roles: list[str] | None = None) -> None:
        """One sample of each side. Of every two rounds, each side goes first in one."""
        self._orders = self._orders or self._bench.rng.sample([False, True], 2)
        for role in sorted(self.live if roles is None else roles, reverse=self._orders.pop()):
            self._take(role, steps)

    def start_counting(self) -> None:
        """From here on orders are balanced, and the workers' children count as their side's."""
        self._orders = []
        for role, team in self._bench.teams.items():
            with contextlib.suppress(psutil.Error):
                ranks = [psutil.Process(rank.process.pid) for rank in team.ranks]
                self._helpers[role] = [c for rank in ranks for c in rank.children(recursive=True)]

    def _take(self, role: str, steps: int) -> None:
        helpers_s, busy_s, own_s = self._helpers_cpu_s(role), machine.busy_s(), time.process_time()
        slowdown = self._bench.setups[role].injected_slowdown
        ranks = self._bench.alone(role, "time", count=steps, slowdown=slowdown, core=self._core)
        if ranks is None:
            return
        self._core = ranks[0][3] if len(ranks) == 1 else None
        busy_s, own_s = machine.busy_s() - busy_s, time.process_time() - own_s
        cpu_s = sum(rank[1] for rank in ranks) + max(self._helpers_cpu_s(role) - helpers_s, 0)
        sample = Sample(
            steps=steps,
            seconds=max(1e-9, *(rank[0] for rank in ranks)),
            cpu_s=cpu_s,
            page_faults=sum(rank[2] for rank in ranks),
            others_s=busy_s - own_s - cpu_s,
        )
        self.samples[role].append(sample)

    def _helpers_cpu_s(self, role: str) -> float:
        total = 0.0
        for helper in self._helpers.get(role, ()):
            with contextlib.suppress(psutil.Error):
                total += sum(helper.cpu_times()[:4])  # With the children that it has reaped.
        return total
