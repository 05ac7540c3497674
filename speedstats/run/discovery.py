"""Finding the cases that only a workload itself can list: its tests, its rows and its metrics."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from speedstats.core.errors import InputError
from speedstats.core.text import log_tail
from speedstats.measure import startup
from speedstats.measure.faults import SideFault, Unreadable, is_worth_retrying
from speedstats.measure.probe import WorkloadProbe
from speedstats.measure.readings import Reading
from speedstats.measure.trial import first_readings, process_key
from speedstats.measure.worker_pool import WorkerPool
from speedstats.method.intervals import Design
from speedstats.plan.cases import PlannedCase
from speedstats.run.commands import CommandRunner
from speedstats.run.metric_choice import MetricChoice
from speedstats.run.progress import Progress
from speedstats.run.state import RunState

_Readings = Mapping[str, Sequence[Reading]]


@dataclass(frozen=True)
class Found:
    planned: PlannedCase
    hashes: Mapping[str, str | None]
    faults: Mapping[str, SideFault] = field(default_factory=dict)
    """These sides have already failed so often that no trial is needed."""


class Discovery:
    def __init__(self, pool: WorkerPool, state: RunState, progress: Progress) -> None:
        self._pool, self._state, self._progress = pool, state, progress
        self.metrics = MetricChoice(state.job, state.warn)
        self._have_import_time: set[str] = set()

    def cases_of(self, case: PlannedCase, probe: WorkloadProbe) -> Iterator[Found]:
        if probe.faults or case.scenario != "performance":
            yield Found(case, probe.hashes, probe.faults)
        elif case.workload.kind == "pytest":
            yield from self._tests(case, probe)
        elif case.workload.kind == "command":
            yield from self._of_command(case, probe)
        else:
            own = [*self._of_step(case, probe), *self._of_startup(case)]
            yield from (Found(each, probe.hashes) for each in own)

    def _tests(self, case: PlannedCase, probe: WorkloadProbe) -> Iterator[Found]:
        for name in dict.fromkeys(
            name for own in reversed([*probe.tests.values()]) for name in own
        ):
            test = replace(case, params={**case.params, "test": name})
            yield Found(test, {role: own.get(name) for role, own in probe.tests.items()})

    def _of_command(self, case: PlannedCase, probe: WorkloadProbe) -> Iterator[Found]:
        command = self._state.job.command(case.workload)
        runner = self._state.commands[case.workload] = CommandRunner(case.workload, command)
        found, faults = self._first_run(self._pool, case, runner.first_run)
        if not found and all(isinstance(each, Unreadable) for each in faults.values()):
            # Sides that fail alike do not fail a run, so a wrong pattern would pass for ever.
            fault = faults["candidate"].fault
            output = "".join(f"\n  | {line}" for line in log_tail(fault.log))
            raise InputError(f"{case.id} gave no value on any side. {fault.message}{output}")
        # A case that one side only lacks still gets a trial, which times the other.
        faults = {role: fault for role, fault in faults.items() if fault.status != "missing"}
        has_own = bool(command.extract) or command.has_results
        cases = self.metrics.family(case, found, command, is_time_default=not has_own)
        # Without a run that worked, the cases that were asked for cannot be listed.
        yield from (Found(each, probe.hashes, faults) for each in (cases if found else [case]))

    def _of_step(self, case: PlannedCase, probe: WorkloadProbe) -> list[PlannedCase]:
        case = replace(case, takes_metrics=probe.takes_metrics or case.is_generation)
        if not (case.takes_metrics or self.metrics.names_any(case)):
            return [case]
        found: dict[str, Sequence[Reading]] = {}
        if case.given["device"] == "cpu":
            found |= self._first_run(self._pool, case, lambda p: first_readings(p, case))[0]
        for role in [*self._pool.setups] if case.given["device"] != "cpu" else ():
            with self._pool.only([role]) as alone:  # The sides may not fit on it together.
                found |= self._first_run(alone, case, lambda p: first_readings(p, case))[0]
        return self.metrics.family(case, found, None, is_time_default=True)

    def _of_startup(self, case: PlannedCase) -> list[PlannedCase]:
        job, label = self._state.job, case.workload.label
        if not (job.options.startup or job.suite.startup):
            return []
        executions = {case.params.get("execution", s.execution) for s in self._pool.setups.values()}
        # All the cases of a workload import the same.
        found = [
            Reading(quantity=each)
            for each in startup.quantities(is_compiled="eager" not in executions)
            if each.metric.name != startup.IMPORT or label not in self._have_import_time
        ]
        self._have_import_time.add(label)
        case = replace(case, given={**case.given, "scenario": "startup"})
        return self.metrics.family(case, dict.fromkeys(self._pool.setups, found), None)

    def _first_run(
        self, pool: WorkerPool, case: PlannedCase, run: Callable[[WorkerPool], _Readings]
    ) -> tuple[_Readings, Mapping[str, SideFault]]:
        """As in a trial, it takes several failures to tell a broken workload from a flaky one."""
        self._progress.show(f"A first run of {case.id}")
        for _ in range(Design().first_look):
            pool.use(process_key(case))
            found = run(pool)
            if not any(map(is_worth_retrying, pool.faults.values())):
                break
        return found, dict(pool.faults)
