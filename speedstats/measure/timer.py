"""Taking samples of the sides' processes, with what the machine did meanwhile."""

import contextlib
import itertools
import time

import psutil

from speedstats.core import clock
from speedstats.measure import machine
from speedstats.measure.gpu_watch import GpuWatch
from speedstats.measure.readings import Report
from speedstats.measure.worker_pool import WorkerPool
from speedstats.method.constants import METHOD
from speedstats.method.trial import Sample, Samples
from speedstats.results.records import Trial
from speedstats.worker.protocol import Reseed, Time, TimedSample, TimeOnSharedCore, TouchHeap

_SHORTEST_S = 1e-9


class WorkerTimer:
    """This implements the method's `Timer` with real workers."""

    def __init__(
        self, pool: WorkerPool, watch: GpuWatch, *, started: float, deadline: float
    ) -> None:
        """Both times are on `clock`. Samples in turns end early once the deadline has passed."""
        self.roles = [*pool.setups]
        self.has_failed_on_one_core = False
        self._pool, self._watch = pool, watch
        self._started, self._deadline = started, deadline
        self._core: int | None = None
        """The next sample of a lone rank starts on the core where the last one ended."""
        self._step_s = 0.0
        """The time that one step of both sides last took."""
        self._helpers: dict[str, list[psutil.Process]] = {}
        self._turns: dict[str, list[Report]] = {role: [] for role in self.roles}
        self._shared: dict[str, list[Report]] = {role: [] for role in self.roles}

    def reports(self, role: str, trial: Trial) -> tuple[list[Report], list[Report]]:
        """Return what came with a trial's samples, which are the last that were taken."""
        turns, shared = self._turns[role], self._shared[role]
        return turns[-len(trial.samples) :], shared[len(shared) - len(trial.shared_samples) :]

    @property
    def elapsed_s(self) -> float:
        return clock.now() - self._started

    def first_step(self) -> Samples:
        pool = self._pool
        pool.ask_all(Reseed(pool.rng.getrandbits(30)))
        before = clock.now()
        taken = self.in_turns(1, 1)
        self._deadline += clock.now() - before
        if all(s.allocator == "steady" and not s.memory_limit_bytes for s in pool.setups.values()):
            pool.ask_all(TouchHeap())
        for role, group in pool.groups.items():
            with contextlib.suppress(psutil.Error):
                ranks = [psutil.Process(rank.process.pid) for rank in group.ranks]
                self._helpers[role] = [c for rank in ranks for c in rank.children(recursive=True)]
        return {role: taken[role] for role in pool.groups}

    def in_turns(self, steps: int, count: int) -> Samples:
        """Of every two rounds, each side goes first in one."""
        taken: Samples = {role: [] for role in self._pool.groups}
        orders: list[bool] = []
        for done in range(1, count + 1):
            orders = orders or self._pool.rng.sample([False, True], 2)
            for role in sorted(self._pool.groups, reverse=orders.pop()):
                taken[role] += self._take(role, steps)
            if done % METHOD.period == 0 and clock.now() > self._deadline:
                break
        live = {role: taken[role] for role in self._pool.groups}
        self._step_s = sum(own[-1].seconds for own in live.values()) / steps
        return live

    def on_one_core(self, steps: int, count: int) -> Samples:
        pool, running = self._pool, len(self._pool.groups)
        flags = {role: setup.folder / "finished" for role, setup in pool.setups.items()}
        for role, flag in flags.items():
            flag.unlink(missing_ok=True)
            if role not in pool.groups:
                flag.touch()
        assert self._core is not None
        requests = {
            role: TimeOnSharedCore(
                steps=steps,
                samples=count,
                slowdown=pool.setups[role].injected_slowdown,
                core=self._core,
                own_flag=str(flags[role]),
                other_flag=str(flags[other]),
            )
            for role, other in itertools.permutations(flags, 2)
        }
        replies = pool.ask_each(requests, expected_s=steps * count * self._step_s)
        self.has_failed_on_one_core |= len(replies) < running
        for role, ranks in replies.items():
            self._shared[role] += (report_of([each]) for each in ranks[0])
        return {
            role: [_sample(steps, [each]) for each in ranks[0]] for role, ranks in replies.items()
        }

    def _take(self, role: str, steps: int) -> list[Sample]:
        """Return one sample, or none if the side has a fault."""
        helpers_s, busy_s, own_s = self._helpers_cpu_s(role), machine.busy_s(), time.process_time()
        request = Time(steps, self._pool.setups[role].injected_slowdown, self._core)
        if not (ranks := self._pool.ask(role, request)):
            return []
        self._watch.after_sample(role)
        self._turns[role].append(report_of(ranks))
        self._core = ranks[0].core if len(ranks) == 1 else None
        busy_s, own_s = machine.busy_s() - busy_s, time.process_time() - own_s
        sample = _sample(steps, ranks, max(self._helpers_cpu_s(role) - helpers_s, 0))
        return [sample._replace(others_s=ranks[0].timed_share * (busy_s - own_s) - sample.cpu_s)]

    def _helpers_cpu_s(self, role: str) -> float:
        total = 0.0
        for helper in self._helpers.get(role, ()):
            with contextlib.suppress(psutil.Error):
                total += sum(
                    helper.cpu_times()[:4]
                )  # This includes the children that it has reaped.
        return total


def report_of(ranks: list[TimedSample]) -> Report:
    seconds = max(_SHORTEST_S, *(rank.seconds for rank in ranks))
    return Report(seconds, [each for rank in ranks for each in rank.series])


def _sample(steps: int, ranks: list[TimedSample], children_s: float = 0) -> Sample:
    return Sample(
        steps=steps,
        seconds=max(_SHORTEST_S, *(rank.seconds for rank in ranks)),
        cpu_s=children_s + sum(rank.cpu_s for rank in ranks),
        helper_s=children_s + sum(rank.helper_s for rank in ranks),
        wait_s=ranks[0].wait_s,
        page_faults=sum(rank.page_faults for rank in ranks),
    )
