"""A run's result as it grows: judged after every trial, and saved."""

import secrets
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from speedstats.causes.changes import explained
from speedstats.core import clock
from speedstats.core.digests import digest
from speedstats.core.errors import InputError
from speedstats.measure import launch
from speedstats.measure.faults import SideFault
from speedstats.measure.launch import Setup
from speedstats.measure.trial import Attempt
from speedstats.method import cases, forecast, intervals, statuses, stopping
from speedstats.method.constants import METHOD
from speedstats.method.outcome import with_cases
from speedstats.method.warnings import warnings_for
from speedstats.plan import gates
from speedstats.plan.cases import PlannedCase
from speedstats.plan.job import Job
from speedstats.results import store
from speedstats.results.builds import state_of
from speedstats.results.records import (
    Case,
    Machine,
    Measurement,
    Metric,
    Notice,
    PlanSummary,
    Result,
    Revision,
    SameWorkPolicy,
    Settings,
    Side,
)
from speedstats.run.recording import with_attempt
from speedstats.version import __version__

_DESCRIBED = ("framework", "version", "commit", "path", "python_version", "driver")
_SAVING_SHARE = 0.02
_SAVING_GRACE_S = 3
_METRICS = {
    "performance": (Metric(), "ms"),
    "accuracy": (Metric(name="error"), "off"),
    "largest_batch": (Metric(name="batch_size", better="higher"), "samples"),
}


@dataclass(eq=False)
class Entry:
    planned: PlannedCase
    case: Case
    least_s: float = 0
    """The least that another trial would take, without starting processes."""
    notices: tuple[Notice, ...] = ()
    is_checked: bool = False
    """Whether this process has given the sides the same state and compared their work."""
    needs_fresh_processes: bool = False
    """Whether it has failed after another case, which may have been the cause."""
    is_apart: bool = False
    """Whether its sides fit in memory only one at a time."""
    needs_turns: bool = False
    """Whether it has failed while its sides ran at once, which may have been the cause."""


class Ledger:
    def __init__(self, job: Job, setups: Mapping[str, Setup], out: Path | None) -> None:
        self.job, self.out = job, out
        self.entries: list[Entry] = []
        self.started = clock.now()
        self.earlier_s = 0.0
        """The time that the run took before it was resumed."""
        self.loose_files: set[Path] = set()
        """Imported, and neither installed nor of a revision: they can change unnoticed."""
        self._saving_s = 0.0
        ranks = int(next(iter(job.values("world_size")), 1))
        self.head = empty_result(job, {role: _side(setup, ranks) for role, setup in setups.items()})
        """The result, less its cases."""

    def note_imports(self, role: str, found: Mapping[str, str]) -> None:
        side = getattr(self.head, role)
        revision = replace(side.revision, imports={**side.revision.imports, **found})
        self.head = replace(self.head, **{role: replace(side, revision=revision)})

    def describe(self, described: Mapping[str, Mapping[str, Any]]) -> None:
        for role, found in described.items():
            facts = {key: found.get(key) for key in _DESCRIBED}
            side: Any = replace(getattr(self.head, role), **facts)
            self.head = replace(self.head, **{role: side})

    def set_threads(self, threads: int) -> None:
        sides: dict[str, Any] = {
            role: replace(side, threads=threads)
            for role in ("baseline", "candidate")
            if (side := getattr(self.head, role))
        }
        self.head = replace(
            self.head, settings=replace(self.head.settings, threads=threads), **sides
        )

    def set_machine(self, machine: Machine) -> None:
        self.head = replace(self.head, machines={machine.host: machine})

    def warn(self, notice: Notice) -> None:
        self.head = replace(self.head, warnings=(*dict.fromkeys([*self.head.warnings, notice]),))

    def add(
        self,
        planned: PlannedCase,
        hashes: Mapping[str, str | None],
        faults: Mapping[str, SideFault],
    ) -> None:
        metric, unit = _METRICS[planned.scenario]
        sides = {
            role: Measurement(status="missing", unit=unit, workload_hash=hashes.get(role))
            for role in ("baseline", "candidate")
        }
        policy = self.job.options.same_work or self._usual_policy(planned, hashes)
        case = Case(
            id=planned.id,
            workload=planned.workload.label,
            params=dict(planned.params),
            machine=next(iter(self.head.machines)),
            metric=metric,
            same_work_policy=policy,
            gates=gates.gates_for(self.job, planned.point),
            mute=gates.mute_for(self.job, planned.point),
            baseline=sides["baseline"] if self.head.baseline else None,
            candidate=sides["candidate"],
        )
        self.entries.append(Entry(planned, case))
        so_far = digest(self.head.plan and self.head.plan.hash, case.id)
        plan = PlanSummary(hash=so_far, size=len(self.entries))
        self.head = replace(self.head, plan=plan)
        if faults:
            self.record(self.entries[-1], Attempt(faults=faults))

    def keep_share(self) -> None:
        """Of the whole plan, this machine's cases. The error rate stays the whole plan's."""
        options, plan = self.job.options, self.head.plan
        if options.plan and options.only is not None:
            self.entries = [entry for entry in self.entries if entry.case.id in options.only]
            self.head = replace(self.head, plan=options.plan)
        elif options.shard and plan:
            shard, shards = options.shard
            if shards > plan.size:
                raise InputError(
                    f"There are more shards ({shards}) than cases ({plan.size}). Use fewer."
                )
            plan = replace(plan, hash=self._terms(), shard=shard, shards=shards)
            self.entries, self.head = (
                self.entries[shard - 1 :: shards],
                replace(self.head, plan=plan),
            )
            self.warn(
                Notice(
                    code="shard",
                    message=f"This is only shard {shard} of {shards}.",
                    remedy="speedstats merge gives the whole suite's outcome.",
                )
            )

    def _terms(self) -> str:
        """A hash of what all shards must share, since none shows the others' cases."""
        sources = [digest(file.read_bytes()) for file in self.loose_files if file.is_file()]
        terms = [
            (
                case.id,
                [(gate.kind, gate.limit, gate.enforced) for gate in case.gates],
                case.same_work_policy,
                [side.workload_hash for side in statuses.sides(case).values()],
            )
            for case in (entry.case for entry in self.entries)
        ]
        return digest(terms, sorted(sources))

    def _usual_policy(
        self, planned: PlannedCase, hashes: Mapping[str, str | None]
    ) -> SameWorkPolicy:
        """A change to the model's source may be meant to change its work."""
        sides = [side for side in (self.head.baseline, self.head.candidate) if side]
        # The model may be defined in any file of a revision.
        revisions = {state_of(side) for side in sides}
        is_changed = len(revisions) > 1 and not planned.workload.is_built_in
        is_one_source = len(set(hashes.values())) < 2 and not is_changed
        return "require" if is_one_source or planned.scenario == "accuracy" else "warn"

    def record(self, entry: Entry, attempt: Attempt) -> None:
        planned = entry.planned.with_shape(attempt.shape)
        case = replace(entry.case, id=planned.id, params=dict(planned.params))
        case = with_attempt(case, attempt, self.head)
        case = replace(
            case, known_failure=gates.known_failure(self.job, planned.point, case.candidate)
        )
        entry.notices = tuple(dict.fromkeys((*entry.notices, *attempt.notices)))
        entry.planned, entry.case = planned, case
        self.judge(entry)

    def judge(self, entry: Entry) -> None:
        case = cases.judge_case(entry.case, self.head)
        entry.case = replace(case, warnings=(*entry.notices, *warnings_for(case, self.head)))

    def result(self, *, complete: bool = False) -> Result:
        duration_s = self.earlier_s + clock.now() - self.started
        head = replace(self.head, complete=complete, duration_s=duration_s)
        return with_cases(head, (entry.case for entry in self.entries))

    def save_if_due(self) -> None:
        """After every trial, unless the result is so large that saving would slow the run."""
        started = clock.now()
        allowed_s = _SAVING_GRACE_S + _SAVING_SHARE * (started - self.started)
        if self.out and self._saving_s < allowed_s:
            store.save(self.result(), self.out)
            self._saving_s += clock.now() - started

    def save_if_measured(self) -> None:
        if self.out and any(entry.case.candidate.trials for entry in self.entries):
            store.save(self.result(), self.out)

    def close(self, *, is_cut_short: bool) -> Result:
        design = intervals.design_of(self.head)
        owed = [entry.case for entry in self.entries if cases.needs_trial(entry.case, self.head)]
        # An open case is an answer. One never timed, or short of a fixed count, is not.
        is_short = any(design.fixed_trials or not case.candidate.trials for case in owed)
        if is_short and not is_cut_short:
            self.warn(
                Notice(
                    code="budget",
                    message="The budget ended before every case had been measured.",
                    remedy="Raise --budget, or run fewer cases.",
                )
            )
        for entry in self.entries:
            if stopping.is_unsure(entry.case) and entry.case.trial_s:
                more = forecast.trials_to_settle(entry.case, self.head)
                entry.case = replace(entry.case, settle_s=more and more * entry.case.trial_s)
        result = explained(self.result(complete=not (is_cut_short or is_short)))
        if self.out:
            store.save(result, self.out)
        return result


def empty_result(job: Job, sides: Mapping[str, Side]) -> Result:
    return Result(
        kind="compare" if "baseline" in sides else "run",
        outcome="error",
        complete=False,
        run_id=uuid.uuid4().hex,
        started_at=datetime.now(timezone.utc).isoformat(timespec="seconds"),
        speedstats_version=__version__,
        command=job.options.command,
        suite=job.suite.name,
        meta=dict(job.options.meta),
        settings=_settings(job),
        baseline=sides.get("baseline"),
        candidate=sides["candidate"],
        cases=(),
    )


def _side(setup: Setup, world_size: int) -> Side:
    target, checkout = setup.target, setup.target.checkout
    return Side(
        target=target.spec,
        origin=target.origin,
        framework=target.framework,
        python=str(target.python),
        execution=setup.execution,
        threads=launch.threads_per_rank(setup, world_size),
        env=dict(target.env),
        revision=Revision(commit=checkout.commit, changes=checkout.changes) if checkout else None,
    )


def _settings(job: Job) -> Settings:
    options = job.options
    return Settings(
        tolerance=job.tolerance,
        indifference=METHOD.indifference,
        strict=options.strict,
        forgive=job.suite.forgive,
        memory_limit_bytes=options.memory_limit_bytes,
        allocator=launch.usable_allocator(options.allocator),
        timing=options.timing,
        threads=job.threads,
        budget_s=job.budget_s,
        timeout_s=options.timeout_s,
        trials=options.trials,
        steps=options.steps,
        warmup=options.warmup,
        seed=secrets.randbits(31) if options.seed is None else options.seed,
    )
