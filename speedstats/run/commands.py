"""Measuring a command: its first run, which shows what it reports, and its trials."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from speedstats.core.errors import InputError
from speedstats.formats.source import Source
from speedstats.measure import single_shots
from speedstats.measure.attempt import Attempt, TrialRequest
from speedstats.measure.command import run_once
from speedstats.measure.faults import Unreadable
from speedstats.measure.readings import Reading, time_quantity
from speedstats.measure.single_shots import Shot
from speedstats.measure.worker_pool import WorkerPool
from speedstats.plan.config import Command
from speedstats.plan.workloads import Workload
from speedstats.run import command_output

_CPU_TIME = time_quantity("cpu_time", is_default=False)


@dataclass
class CommandRunner:
    workload: Workload
    command: Command
    _first_sources: list[Source] = field(default_factory=list)
    """Later results are read together with these, so that their columns mean the same."""

    def first_run(self, pool: WorkerPool) -> Mapping[str, Sequence[Reading]]:
        """Run each side once, untimed. That also warms the file cache and compiles bytecode.

        A lone side runs twice, since it takes two tables to tell settings from measurements.
        """
        self._first_sources = []
        roles = pool.shuffled(pool.groups)
        roles *= 2 if len(pool.setups) == 1 and self.command.has_results else 1
        runs = [(role, self._run(pool, role)) for role in roles if role in pool.groups]
        done = [(role, *run) for role, run in runs if run and role in pool.groups]
        self._first_sources = [source for _, _, source in done if source]
        rows = command_output.rows(self.command, self._first_sources, [])
        return {
            role: [*shot.readings, *own]
            for (role, shot, _), own in zip(done, rows or [[]] * len(done), strict=True)
        }

    def run_trial(self, pool: WorkerPool, request: TrialRequest) -> Attempt:
        def shoot(role: str) -> Shot | None:
            run = self._run(pool, role, with_rows=True) if role in pool.groups else None
            return run[0] if run else None

        case, conditions = request.case, request.conditions
        pairs = single_shots.pairs_for(case, conditions)
        taken = single_shots.take(shoot, [*pool.setups], pairs, case, conditions.settings.seed)
        return Attempt.of(taken, pool.faults)

    def _run(
        self, pool: WorkerPool, role: str, *, with_rows: bool = False
    ) -> tuple[Shot, Source | None] | None:
        """Output that cannot be read is a failure of that side, as a crash is."""
        if not (run := run_once(pool, role, self.workload)):
            return None
        try:
            found = [*command_output.extracted(self.command, run)]
            source = command_output.source_of(self.command, run)
            rows = command_output.rows(
                self.command, [source] if source else [], self._first_sources
            )
        except InputError as error:
            pool.fail(role, Unreadable("error", str(error), run.log))
            return None
        cost = run.cost
        if _CPU_TIME.key not in [each.quantity.key for each in found]:
            found.append(Reading(quantity=_CPU_TIME, samples=(1000 * cost.cpu_s,)))
        shot = Shot(seconds=cost.seconds, cpu_s=cost.cpu_s, peak_bytes=cost.peak_bytes)
        return replace(shot, readings=found + (rows[0] if rows and with_rows else [])), source
