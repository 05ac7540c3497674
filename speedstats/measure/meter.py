"""Taking samples of the sides' processes, with what the machine did meanwhile."""

import contextlib
import time
from typing import Any

import psutil

from speedstats.core import clock
from speedstats.measure import machine
from speedstats.measure.worker_pool import Bench
from speedstats.method.constants import METHOD
from speedstats.method.trial import Sample, Samples

_SHORTEST_S = 1e-9


class Meter:
    """The `Timer` of a real trial."""

    def __init__(self, bench: Bench, *, started: float, deadline: float) -> None:
        """Both times are on `clock`. Samples in turns end early once the deadline has passed."""
        self.roles = [*bench.setups]
        self.has_failed_on_one_core = False
        self._bench = bench
        self._started, self._deadline = started, deadline
        self._core: int | None = None
        """Where the last sample of a lone rank ended, and so where the next one starts."""
        self._step_s = 0.0
        """What one step of both sides last took."""
        self._helpers: dict[str, list[psutil.Process]] = {}

    @property
    def elapsed_s(self) -> float:
        return clock.now() - self._started

    def first_step(self) -> Samples:
        bench, shift = self._bench, self._bench.rng.getrandbits(30)
        bench.together("reseed", lambda role: {"shift": shift})
        before = clock.now()
        taken = self.in_turns(1, 1)
        self._deadline += clock.now() - before
        if all(s.allocator == "steady" and not s.memory_limit_bytes for s in bench.setups.values()):
            bench.together("touch_heap")
        for role, team in bench.teams.items():
            with contextlib.suppress(psutil.Error):
                ranks = [psutil.Process(rank.process.pid) for rank in team.ranks]
                self._helpers[role] = [c for rank in ranks for c in rank.children(recursive=True)]
        return {role: taken[role] for role in bench.teams}

    def in_turns(self, steps: int, count: int) -> Samples:
        """Of every two rounds, each side goes first in one."""
        taken: Samples = {role: [] for role in self._bench.teams}
        orders: list[bool] = []
        for done in range(1, count + 1):
            orders = orders or self._bench.rng.sample([False, True], 2)
            for role in sorted(self._bench.teams, reverse=orders.pop()):
                taken[role] += self._take(role, steps)
            if done % METHOD.period == 0 and clock.now() > self._deadline:
                break
        live = {role: taken[role] for role in self._bench.teams}
        self._step_s = sum(own[-1].seconds for own in live.values()) / steps
        return live

    def on_one_core(self, steps: int, count: int) -> Samples:
        bench, running = self._bench, len(self._bench.teams)
        flags = {role: setup.folder / "finished" for role, setup in bench.setups.items()}
        for role, flag in flags.items():
            flag.unlink(missing_ok=True)
            if role not in bench.teams:
                flag.touch()
        answers = bench.together(
            "time_shared",
            lambda role: {
                "count": steps,
                "samples": count,
                "slowdown": bench.setups[role].injected_slowdown,
                "core": self._core,
                "flags": [str(flags[each]) for each in sorted(flags, key=lambda r: r != role)],
            },
            expected_s=steps * count * self._step_s,
        )
        self.has_failed_on_one_core |= len(answers) < running
        return {
            role: [_sample(steps, [each]) for each in ranks[0]] for role, ranks in answers.items()
        }

    def _take(self, role: str, steps: int) -> list[Sample]:
        """Return one sample, or none if the side has a fault."""
        helpers_s, busy_s, own_s = self._helpers_cpu_s(role), machine.busy_s(), time.process_time()
        slowdown = self._bench.setups[role].injected_slowdown
        ranks = self._bench.alone(role, "time", count=steps, slowdown=slowdown, core=self._core)
        if ranks is None:
            return []
        self._core = ranks[0]["core"] if len(ranks) == 1 else None
        busy_s, own_s = machine.busy_s() - busy_s, time.process_time() - own_s
        sample = _sample(steps, ranks, max(self._helpers_cpu_s(role) - helpers_s, 0))
        return [sample._replace(others_s=busy_s - own_s - sample.cpu_s)]

    def _helpers_cpu_s(self, role: str) -> float:
        total = 0.0
        for helper in self._helpers.get(role, ()):
            with contextlib.suppress(psutil.Error):
                total += sum(helper.cpu_times()[:4])  # With the children that it has reaped.
        return total


def _sample(steps: int, ranks: list[dict[str, Any]], children_s: float = 0) -> Sample:
    return Sample(
        steps=steps,
        seconds=max(_SHORTEST_S, *(rank["seconds"] for rank in ranks)),
        cpu_s=children_s + sum(rank["cpu_s"] for rank in ranks),
        helper_s=children_s + sum(rank["helper_s"] for rank in ranks),
        wait_s=ranks[0]["wait_s"],
        page_faults=sum(rank["page_faults"] for rank in ranks),
    )
