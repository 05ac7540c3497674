"""A run's result as it grows: judged after every trial, and saved."""

import hashlib
import secrets
import time
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timezone
from typing import Any

from speedstats import __version__
from speedstats.judge import cases, prospects
from speedstats.judge.outcome import outcome
from speedstats.judge.warnings import warnings_for
from speedstats.measure import launch
from speedstats.measure.faults import SideFault
from speedstats.measure.launch import Setup
from speedstats.measure.trial import Attempt
from speedstats.plan.cases import PlannedCase, gates_for
from speedstats.plan.options import Options
from speedstats.results import store
from speedstats.results.records import (
    Case,
    Machine,
    Measurement,
    Notice,
    PlanSummary,
    Result,
    Settings,
    Side,
)
from speedstats.workflows.recording import with_attempt

_DESCRIBED = ("framework", "version", "commit", "path", "python_version", "driver")
_SAVING_SHARE = 0.02
_SAVING_GRACE_S = 3


@dataclass(eq=False)
class Entry:
    planned: PlannedCase
    case: Case
    overhead_s: float | None = None
    """What its last trial spent on anything but samples and starting processes."""
    warmup_steps: int = 0
    """As many as an earlier trial found that it needs."""
    notices: tuple[Notice, ...] = ()


class Ledger:
    def __init__(self, options: Options, setups: Mapping[str, Setup]) -> None:
        self.entries: list[Entry] = []
        self.started = time.monotonic()
        self._options = options
        self._saving_s = 0.0
        sides = {role: _side(setup, options.world_sizes[0]) for role, setup in setups.items()}
        self.head = Result(
            kind="compare" if "baseline" in setups else "run",
            outcome="error",
            complete=False,
            run_id=uuid.uuid4().hex,
            started_at=datetime.now(timezone.utc).isoformat(timespec="seconds"),
            speedstats_version=__version__,
            command=options.command,
            settings=_settings(options, setups["candidate"]),
            baseline=sides.get("baseline"),
            candidate=sides["candidate"],
            cases=(),
        )
        """The result, less its cases."""

    def describe(self, described: Mapping[str, Mapping[str, Any]]) -> None:
        for role, found in described.items():
            facts = {key: found.get(key) for key in _DESCRIBED}
            side: Any = replace(getattr(self.head, role), **facts)
            self.head = replace(self.head, **{role: side})

    def set_machine(self, machine: Machine) -> None:
        self.head = replace(self.head, machines={machine.host: machine})

    def warn(self, notice: Notice) -> None:
        self.head = replace(self.head, warnings=(*self.head.warnings, notice))

    def add(
        self,
        planned: PlannedCase,
        hashes: Mapping[str, str | None],
        faults: Mapping[str, SideFault],
    ) -> None:
        sides = {
            role: Measurement(status="missing", workload_hash=hashes.get(role))
            for role in ("baseline", "candidate")
        }
        is_one_source = len(set(hashes.values())) < 2
        case = Case(
            id=planned.id,
            workload=planned.workload.label,
            params=dict(planned.params),
            machine=next(iter(self.head.machines)),
            same_work_policy=self._options.same_work or ("require" if is_one_source else "warn"),
            gates=gates_for(self._options),
            baseline=sides["baseline"] if self.head.baseline else None,
            candidate=sides["candidate"],
        )
        self.entries.append(Entry(planned, case))
        digest = hashlib.sha256(f"{self.head.plan and self.head.plan.hash}{case.id}".encode())
        plan = PlanSummary(hash=digest.hexdigest()[:16], size=len(self.entries))
        self.head = replace(self.head, plan=plan)
        if faults:
            self.record(self.entries[-1], Attempt(faults=faults))

    def record(self, entry: Entry, attempt: Attempt) -> None:
        planned = entry.planned.with_shape(attempt.shape)
        case = replace(entry.case, id=planned.id, params=dict(planned.params))
        case = cases.judge_case(with_attempt(case, attempt, self.head), self.head)
        entry.planned = planned
        entry.case = replace(case, warnings=(*entry.notices, *warnings_for(case, self.head)))

    def result(self, *, complete: bool = False) -> Result:
        found = tuple(entry.case for entry in self.entries)
        return replace(
            self.head,
            cases=found,
            complete=complete,
            outcome=outcome(found, complete=complete, strict=self._options.strict),
            duration_s=time.monotonic() - self.started,
        )

    def save_if_due(self) -> None:
        """After every trial, unless the result is so large that saving would slow the run."""
        started = time.monotonic()
        allowed_s = _SAVING_GRACE_S + _SAVING_SHARE * (started - self.started)
        if self._options.out and self._saving_s < allowed_s:
            store.save(self.result(), self._options.out)
            self._saving_s += time.monotonic() - started

    def save_if_measured(self) -> None:
        if self._options.out and any(entry.case.candidate.trials for entry in self.entries):
            store.save(self.result(), self._options.out)

    def close(self, *, is_cut_short: bool) -> Result:
        design = cases.design_of(self.head)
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
            if cases.is_unsure(entry.case) and entry.case.trial_s:
                more = prospects.trials_to_settle(entry.case, self.head)
                entry.case = replace(entry.case, settle_s=more and more * entry.case.trial_s)
        result = self.result(complete=not (is_cut_short or is_short))
        if self._options.out:
            store.save(result, self._options.out)
        return result


def _side(setup: Setup, world_size: int) -> Side:
    target = setup.target
    return Side(
        target=target.spec,
        origin=target.origin,
        framework=target.framework,
        python=str(target.python),
        execution=setup.execution,
        threads=launch.threads_per_rank(setup, world_size),
        env=dict(target.env),
    )


def _settings(options: Options, setup: Setup) -> Settings:
    return Settings(
        tolerance=options.tolerance,
        strict=options.strict,
        allocator=setup.allocator,
        budget_s=options.effective_budget_s,
        timeout_s=options.timeout_s,
        trials=options.trials,
        steps=options.steps,
        seed=secrets.randbits(31) if options.seed is None else options.seed,
    )
