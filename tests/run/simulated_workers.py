"""Workers whose steps only move a fake clock, for testing the real measuring loop."""

import random
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from speedstats.core import clock
from speedstats.measure import function_profile, worker_pool
from speedstats.measure.faults import SideFault
from speedstats.measure.launch import SideSetup
from speedstats.plan.job import make_job
from speedstats.plan.options import Options
from speedstats.results.records import Side
from speedstats.run.planning import plan_run
from speedstats.run.progress import Progress
from speedstats.run.rounds import Rounds
from speedstats.run.state import RunState
from speedstats.targets.target import Target
from speedstats.worker import protocol

START_S = 2.0
TIMEOUT_S = 30.0


@dataclass
class Step:
    """What a test's `step_s` function is told about the step that it must give a time for."""

    role: str
    batch_size: int
    process: int
    """This counts the side's processes from zero."""
    case_in_process: int
    number: int
    """This counts the steps of the trial from zero."""
    is_shared: bool


@dataclass
class Simulation:
    step_s: object
    now: float = 0.0
    processes: Counter = field(default_factory=Counter)
    built: list = field(default_factory=list)
    """The batch size of each of the candidate's trials, in order."""

    def run(self, monkeypatch, batch_sizes=(1,), **options):
        monkeypatch.setattr(clock, "now", lambda: self.now)
        monkeypatch.setattr(worker_pool, "WorkerGroup", lambda setup, *_: _Group(self, setup))
        monkeypatch.setattr(function_profile, "functions", lambda *_: ())  # It needs a process.
        Path("w.py").write_text("def f(case): ...")
        axes = {"batch_size": batch_sizes, "device": ("cpu",)}
        job = make_job(Options(workloads=("w.py:f",), axes=axes, check=True, seed=0, **options))
        setups = {role: _setup(role) for role in job.sides}
        state = RunState(job, {role: Side(target=role) for role in setups})
        pool = worker_pool.WorkerPool(setups, TIMEOUT_S, random.Random(0))
        plan_run(pool, state, [], Progress())
        Rounds(pool, state, Path.cwd(), Progress(), START_S).run()
        return state.close(is_cut_short=False)


def _setup(role):
    Path(role).mkdir()
    target = Target(spec=role, origin="", python=Path("python"), framework=None)
    return SideSetup(
        target=target, execution="eager", allocator="system", injected_slowdown=0, folder=Path(role)
    )


class _Group:
    ranks = ()
    spare_cores = 0

    def __init__(self, simulation, setup):
        self._simulation, self._role = simulation, setup.target.spec
        self._process = simulation.processes[self._role]
        self._cases = self._steps = self._batch_size = 0
        simulation.processes[self._role] += 1
        simulation.now += START_S / 2

    def receive(self, request):
        return [self._answer(request)]

    def send(self, *_):
        pass

    kill = end = forget_logs = send

    def _answer(self, request):
        match request:
            case protocol.Inspect():
                return protocol.WorkloadForm("case", "hash")
            case protocol.Describe():
                return protocol.Description("3", None)
            case protocol.Build(case=case):
                self._cases, self._steps, self._batch_size = self._cases + 1, 0, case["batch_size"]
                if self._role == "candidate":
                    self._simulation.built.append(self._batch_size)
                return protocol.Built(False, None, 0)
            case protocol.Time(steps=steps):
                return self._sample(steps, is_shared=False)
            case protocol.TimeOnSharedCore(steps=steps, samples=samples):
                return [self._sample(steps, is_shared=True) for _ in range(samples)]
            case protocol.ListOutputs():
                return []
        return {}

    def _sample(self, steps, is_shared):
        seconds = 0
        for number in range(self._steps, self._steps + steps):
            step = Step(self._role, self._batch_size, self._process, self._cases, number, is_shared)
            seconds += self._simulation.step_s(step)
        self._steps += steps
        self._simulation.now += min(seconds, TIMEOUT_S * steps)
        if seconds > TIMEOUT_S * steps:
            raise SideFault("timeout", "It hung.")
        return protocol.TimedSample(seconds, seconds, 0, 0, 0, core=0)
