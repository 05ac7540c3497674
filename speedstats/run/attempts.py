"""Getting one trial of a case, with a retry after each failure until a side can be blamed."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from speedstats.core import clock
from speedstats.measure import sequential_trial, startup
from speedstats.measure.attempt import Attempt, TrialRequest
from speedstats.measure.faults import SideFault, is_worth_retrying, may_lack_memory
from speedstats.measure.outputs import Outputs
from speedstats.measure.trial import process_key, run_trial
from speedstats.measure.worker_pool import WorkerPool
from speedstats.method import failures
from speedstats.results.records import FAILED_STATUSES, Notice
from speedstats.results.warnings import has_warning
from speedstats.run.state import CaseEntry, RunState

_IN_TURNS = (
    "It failed while both sides ran at once, and ran when they took turns",
    "Look for a file, lock or port that both sides use.",
)
_IN_A_FRESH_PROCESS = (
    "It failed in a process that had run other cases, and ran in a fresh one",
    "Look for state or memory that one case leaves behind.",
)


@dataclass
class _Precautions:
    """What a case's earlier attempts have shown that its later ones need."""

    is_sequential: bool
    """Its sides can have the memory or the accelerator only one at a time."""
    is_checked: bool = False
    """Its sides have been given the same weights, and their work has been compared."""
    doubtful_outputs: Outputs | None = None
    needs_fresh_processes: bool = False
    """It has failed after another case, which may have been the cause."""
    needs_turns: bool = False
    """It has failed while its sides ran at once, which may have been the cause."""


class Attempts:
    def __init__(self, pool: WorkerPool, state: RunState, scratch: Path, start_s: float) -> None:
        self._pool, self._state, self._scratch = pool, state, scratch
        is_apart = state.settings.timing == "apart"
        self._precautions = {
            entry.family: _Precautions(
                is_apart or has_warning(entry.case, sequential_trial.NOTICE.code)
            )
            for entry in state.entries
        }
        self.start_s = start_s
        """How long processes last took to start."""
        self.last_s = 0.0
        """How long the last attempt took, without starting processes."""

    def trial(
        self,
        entry: CaseEntry,
        *,
        cases_per_process: int,
        share_s: float,
        deadline: float,
        retries_hangs: bool,
    ) -> Attempt | None:
        """Return an attempt that succeeded, or whose faults are the case's own.

        The result is None if it had to stop while a failure was still in doubt.
        """
        attempts: list[Attempt] = []
        while True:
            attempt = self._isolated(
                entry, lambda: self._attempt(entry, cases_per_process, share_s, deadline)
            )
            attempts.append(attempt)
            self._state.count(entry, attempt)
            doubtful = [
                role
                for role, fault in attempt.faults.items()
                if fault.status in FAILED_STATUSES and not self._is_blamed(entry, role, attempt)
            ]
            if not doubtful:
                return attempt
            if doubtful != [*attempt.faults] and (whole := _with_earlier(attempts, doubtful)):
                return whole
            if not retries_hangs and any(attempt.faults[r].status == "timeout" for r in doubtful):
                return None
            if clock.now() > deadline and entry.case.candidate.attempts > 1:
                has_worked = any(failures.is_flaky(getattr(entry.case, r)) for r in doubtful)
                return None if has_worked else attempt

    def weights_folder(self, entry: CaseEntry) -> Path:
        return self._scratch / f"weights-{id(self._precautions[entry.family])}"

    def _is_blamed(self, entry: CaseEntry, role: str, attempt: Attempt) -> bool:
        if failures.is_blamed(entry.case, role, self._state.conditions):
            return True
        has_succeeded = failures.is_flaky(getattr(entry.case, role))
        return not has_succeeded and not is_worth_retrying(attempt.faults[role])

    def _isolated(self, entry: CaseEntry, run: Callable[[], Attempt]) -> Attempt:
        """Return an attempt whose faults came neither from another case nor from the other side."""
        precautions, attempt = self._precautions[entry.family], run()
        if attempt.has_failed_on_one_core:
            # The sides may have collided over a file, a lock or a port.
            precautions.needs_turns = True
            attempt = _retried(run(), _IN_TURNS, next(iter(attempt.faults.values())))
        failed = [fault for fault in attempt.faults.values() if fault.status in FAILED_STATUSES]
        if precautions.is_sequential or not (failed or attempt.is_cramped) or _runs_alone(entry):
            return attempt
        if failed and self._pool.cases_served > 1:
            # An earlier case may have left the process short of memory, or in a bad state.
            precautions.needs_fresh_processes = True
            attempt = _retried(run(), _IN_A_FRESH_PROCESS, failed[0])
        if reason := self._reason_to_part(entry, attempt):
            precautions.is_sequential, same_work = True, attempt.same_work
            attempt = run()
            attempt.notices += (sequential_trial.CONFIRMED if attempt.faults else reason,)
            if not entry.case.candidate.trials and not attempt.faults:
                attempt.same_work = attempt.same_work or same_work or sequential_trial.UNCHECKED
        return attempt

    def _reason_to_part(self, entry: CaseEntry, attempt: Attempt) -> Notice | None:
        """No list of an accelerator's errors is complete, so any failure there is tried alone."""
        if any(map(may_lack_memory, attempt.faults.values())):
            return sequential_trial.NOTICE
        is_sharing = entry.planned.given["device"] != "cpu" and len(self._pool.setups) > 1
        if is_sharing and any(each.status in FAILED_STATUSES for each in attempt.faults.values()):
            return sequential_trial.AFTER_A_FAILURE
        return sequential_trial.CRAMPED if attempt.is_cramped else None

    def _attempt(
        self, entry: CaseEntry, cases_per_process: int, share_s: float, deadline: float
    ) -> Attempt:
        precautions, before = self._precautions[entry.family], clock.now()
        if precautions.needs_fresh_processes:
            self._pool.clear()
        starts_its_own = precautions.is_sequential or entry.planned.scenario == "startup"
        if not starts_its_own and self._pool.use(process_key(entry.planned)):
            self.start_s = clock.now() - before
        started, conditions = clock.now(), self._state.conditions
        request = TrialRequest(
            planned=entry.planned,
            case=entry.case,
            conditions=conditions.under(timing="turns") if precautions.needs_turns else conditions,
            is_checked=precautions.is_checked,
            doubtful_outputs=precautions.doubtful_outputs,
            weights_folder=self.weights_folder(entry),
            started=started - self.start_s / cases_per_process,
            share_s=share_s,
            deadline=deadline,
        )
        if runner := self._state.commands.get(entry.planned.workload):
            attempt = runner.run_trial(self._pool, request)
        elif entry.planned.scenario == "startup":
            attempt = startup.run_trial(self._pool, request)
        else:
            run = sequential_trial.run_sequentially if precautions.is_sequential else run_trial
            attempt = run(self._pool, request)
            precautions.is_checked |= not attempt.faults
            if attempt.same_work and not attempt.faults:
                precautions.doubtful_outputs = attempt.same_work.doubtful_outputs
        self.last_s = clock.now() - started - attempt.check_s
        return attempt


def _runs_alone(entry: CaseEntry) -> bool:
    """Tell whether each side has fresh processes and the machine to itself in any case."""
    return entry.planned.workload.kind == "command" or entry.planned.scenario == "startup"


def _with_earlier(attempts: list[Attempt], doubtful: list[str]) -> Attempt | None:
    """If one side is blamed and the other failed by chance, give the other an earlier success."""
    last, (role,) = attempts[-1], doubtful
    good = next((each for each in reversed(attempts) if role not in each.faults), None)
    faults = {other: fault for other, fault in last.faults.items() if other != role}
    return good and replace(good, faults=faults)


def _retried(attempt: Attempt, advice: tuple[str, str], earlier: SideFault) -> Attempt:
    """Add a warning about the earlier fault to a retry that succeeded."""
    if not attempt.faults:
        (what, remedy), cause = advice, earlier.fault.message.splitlines()[0]
        attempt.notices += (Notice(code="retried", message=f"{what}: {cause}", remedy=remedy),)
    return attempt
