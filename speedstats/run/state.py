"""The state of a run. Other files read it, and change it only through `RunState`'s methods."""

import secrets
import uuid
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, replace
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from speedstats.causes.changes import with_causes
from speedstats.core import clock
from speedstats.core.digests import digest
from speedstats.measure import launch
from speedstats.measure.attempt import Attempt
from speedstats.method import cases, failures, forecast, stopping
from speedstats.method.conditions import Conditions
from speedstats.method.constants import METHOD
from speedstats.method.outcome import with_cases
from speedstats.method.warnings import warnings_for
from speedstats.plan import gates
from speedstats.plan.cases import PlannedCase
from speedstats.plan.job import Job
from speedstats.plan.workloads import Workload
from speedstats.results import store
from speedstats.results.records import (
    FAILED_STATUSES,
    Case,
    Machine,
    Notice,
    PlanSummary,
    Result,
    Settings,
    Side,
)
from speedstats.results.redacting import redacted
from speedstats.run import members, recording, unread_settings
from speedstats.run.commands import CommandRunner
from speedstats.version import __version__

_SAVING_SHARE = 0.02
_SAVING_GRACE_S = 3
_OUT_OF_BUDGET = Notice(
    code="budget",
    message="The budget ended before every case had been measured.",
    remedy="Raise --budget, or run fewer cases.",
)


@dataclass(eq=False)
class CaseEntry:
    planned: PlannedCase
    case: Case
    notices: tuple[Notice, ...] = ()
    """The warnings that came from attempts, and cannot be worked out again from the samples."""

    @property
    def family(self) -> object:
        """The entries that share their trials have the same value here."""
        return self.planned.family.id if self.planned.family else self


class RunState:
    def __init__(self, job: Job, sides: Mapping[str, Side], out: Path | None = None) -> None:
        """The result is saved to `out` as it grows."""
        self.job = job
        self.sides = dict(sides)
        self.settings = _settings(job)
        self.entries: list[CaseEntry] = []
        self.commands: dict[Workload, CommandRunner] = {}
        self.plan: PlanSummary | None = None
        self.machines: dict[str, Machine] = {}
        self.loose_files: set[Path] = set()
        """Imported files that are neither installed nor in a revision can change unnoticed."""
        self.started = clock.now()
        self._out = out
        self._families: dict[object, list[CaseEntry]] = {}
        self._warnings: dict[Notice, None] = {}
        self._run_id = uuid.uuid4().hex
        self._started_at = datetime.now(timezone.utc).isoformat(timespec="seconds")
        self._before_resuming_s = 0.0
        self._saving_s = 0.0

    @property
    def conditions(self) -> Conditions:
        return Conditions(
            kind="compare" if "baseline" in self.sides else "run",
            settings=self.settings,
            plan=self.plan or PlanSummary(hash="", size=1),
            baseline=self.sides.get("baseline"),
            candidate=self.sides["candidate"],
            machines=self.machines,
        )

    def update_side(self, role: str, **facts: Any) -> None:
        self.sides[role] = replace(self.sides[role], **facts)

    def note_loose_files(self, files: Iterable[Path]) -> None:
        self.loose_files.update(files)

    def change_settings(self, **changes: Any) -> None:
        self.settings = replace(self.settings, **changes)

    def set_threads(self, threads: int) -> None:
        self.change_settings(threads=threads)
        for role in self.sides:
            self.update_side(role, threads=threads)

    def leave_out_of_duration(self, seconds: float) -> None:
        self.started += seconds

    def set_machine(self, machine: Machine) -> None:
        self.machines = {machine.host: machine}

    def warn(self, notice: Notice) -> None:
        self._warnings[notice] = None

    def add(self, planned: PlannedCase, source_hashes: Mapping[str, str | None]) -> CaseEntry:
        case = recording.new_case(planned, source_hashes, self.job, self.conditions)
        self.entries.append(CaseEntry(planned, case))
        self._families.setdefault(self.entries[-1].family, []).append(self.entries[-1])
        so_far = digest(self.plan and self.plan.hash, case.id)
        self.plan = PlanSummary(hash=so_far, size=len(self.entries))
        return self.entries[-1]

    def keep_only(self, entries: list[CaseEntry], plan: PlanSummary) -> None:
        """Keep this machine's share of a plan. The error rate stays that of the whole plan."""
        self.entries, self.plan, kept = entries, plan, set(entries)
        for family in self._families.values():
            family[:] = [entry for entry in family if entry in kept]

    def family_of(self, entry: CaseEntry) -> list[CaseEntry]:
        return self._families[entry.family]

    def continue_from(self, earlier: Result, out: Path) -> None:
        """Take over an earlier run's identity. Saving sooner would have lost its trials."""
        self._run_id, self._started_at = earlier.run_id, earlier.started_at
        self._before_resuming_s, self._out = earlier.duration_s or 0, out

    def update(self, entry: CaseEntry, case: Case, notices: Iterable[Notice] = ()) -> None:
        """Replace what is known of a case, and judge it again."""
        known = gates.known_failure(self.job, entry.planned.point, case.candidate)
        case = cases.judge_case(replace(case, known_failure=known), self.conditions)
        entry.notices = tuple(dict.fromkeys((*entry.notices, *notices)))
        entry.case = replace(case, warnings=(*entry.notices, *warnings_for(case, self.conditions)))

    def count(self, entry: CaseEntry, attempt: Attempt) -> None:
        """Count an attempt and its failures, whether or not it will be recorded."""
        for each in self._served_with(entry):
            each.case = recording.with_counts(each.case, members.part_of(attempt, each.planned))

    def record(self, entry: CaseEntry, attempt: Attempt, trial_s: float | None = None) -> None:
        """Add an attempt to that case, and to the open cases that share its trials."""
        served = self._served_with(entry)
        for each in served:
            self.record_one(each, attempt, trial_s and trial_s / len(served))

    def record_one(self, entry: CaseEntry, attempt: Attempt, trial_s: float | None = None) -> None:
        # A workload that takes the case shows its input's real shape only once it is built.
        entry.planned = planned = entry.planned.with_shape(attempt.shape)
        case = replace(entry.case, id=planned.id, params=dict(planned.params), trial_s=trial_s)
        own = members.part_of(attempt, planned)
        # A row that fails may be flaky, as a whole run may, so it too is tried again.
        is_in_doubt = any(
            own.faults[role].status in FAILED_STATUSES
            and not failures.is_blamed(case, role, self.conditions)
            for role in own.faults.keys() - attempt.faults.keys()
        )
        if not is_in_doubt:
            figures = {role: members.figures(attempt, planned, role) for role in self.sides}
            case = recording.with_figures(recording.with_attempt(case, own), figures)
        ignored = unread_settings.notices(self.job, attempt.unread)
        self.update(entry, case, (*attempt.notices, *ignored))

    def _served_with(self, entry: CaseEntry) -> list[CaseEntry]:
        family = self.family_of(entry)
        return [e for e in family if e is entry or cases.needs_trial(e.case, self.conditions)]

    def result(self, *, complete: bool = False) -> Result:
        result = Result(
            kind=self.conditions.kind,
            outcome="error",
            complete=complete,
            run_id=self._run_id,
            started_at=self._started_at,
            duration_s=self._before_resuming_s + clock.now() - self.started,
            speedstats_version=__version__,
            command=self.job.options.command,
            suite=self.job.suite.name,
            meta=dict(self.job.options.meta),
            plan=self.plan,
            settings=self.settings,
            baseline=self.sides.get("baseline"),
            candidate=self.sides["candidate"],
            machines=self.machines,
            warnings=tuple(self._warnings),
            cases=(),
        )
        judged = with_cases(result, (entry.case for entry in self.entries))
        return redacted(judged, _given_texts(self.job))

    def save_if_due(self) -> None:
        """Save the result, unless it is so large that doing so each time would slow the run."""
        started = clock.now()
        allowed_s = _SAVING_GRACE_S + _SAVING_SHARE * (started - self.started)
        if self._out and self._saving_s < allowed_s:
            store.save(self.result(), self._out)
            self._saving_s += clock.now() - started

    def save_if_measured(self) -> None:
        if self._out and any(entry.case.candidate.trials for entry in self.entries):
            store.save(self.result(), self._out)

    def close(self, *, is_cut_short: bool) -> Result:
        conditions = self.conditions
        owed = [entry.case for entry in self.entries if cases.needs_trial(entry.case, conditions)]
        # An open case is an answer. One that was never timed, or lacks fixed trials, is not.
        is_short = any(self.settings.trials or not case.candidate.trials for case in owed)
        if is_short and not is_cut_short:
            self.warn(_OUT_OF_BUDGET)
        for entry in self.entries:
            if stopping.is_unsure(entry.case) and entry.case.trial_s:
                more = forecast.trials_to_settle(entry.case, conditions)
                entry.case = replace(entry.case, settle_s=more and more * entry.case.trial_s)
        result = with_causes(self.result(complete=not (is_cut_short or is_short)))
        if self._out:
            store.save(result, self._out)
        return result


def empty_result(job: Job, sides: Mapping[str, Side]) -> Result:
    """Return the result of a run that could not start, because a side could not be built."""
    return RunState(job, sides).result()


def skipped_result(job: Job, reason: str) -> Result:
    sides = {role: Side(target=side.target or "") for role, side in job.sides.items()}
    return with_cases(replace(RunState(job, sides).result(complete=True), skipped=reason), ())


def _given_texts(job: Job) -> list[str]:
    commands = [job.command(workload).run for workload in job.all_workloads]
    sources = [
        text
        for side in job.sides.values()
        for text in (side.target, side.index_url, *side.packages)
    ]
    return [*commands, *filter(None, sources)]


def _settings(job: Job) -> Settings:
    """Record each option that has a setting of the same name, and the values worked out here."""
    options = job.options
    names = {field.name for field in fields(Settings)} & vars(options).keys()
    are_commands = {each.kind for each in job.workloads.values()} == {"command"}
    return replace(
        Settings(**{name: getattr(options, name) for name in names}),
        tolerance=job.tolerance,
        indifference=METHOD.indifference,
        forgive=job.suite.forgive,
        allocator="system" if are_commands else launch.usable_allocator(options.allocator),
        threads=job.threads,
        loop=None,  # These two are set once a case is known to use an accelerator.
        tf32=None,
        budget_s=job.budget_s,
        seed=secrets.randbits(31) if options.seed is None else options.seed,
    )
