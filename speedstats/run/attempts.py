"""Getting one trial of a case, with a retry after each failure until a side can be blamed."""

from dataclasses import replace
from pathlib import Path

from speedstats.core import clock
from speedstats.measure import sequential_trial
from speedstats.measure.faults import SideFault, is_worth_retrying, may_lack_memory
from speedstats.measure.trial import Attempt, Request, group_of, run_trial
from speedstats.measure.worker_pool import Bench
from speedstats.method import failures
from speedstats.results.records import FAILED_STATUSES, Notice
from speedstats.run.recording import with_counts
from speedstats.run.state import Entry, Ledger

_IN_TURNS = (
    "It failed while both sides ran at once, and ran when they took turns",
    "Look for a file, lock or port that both sides use.",
)
_IN_A_FRESH_PROCESS = (
    "It failed in a process that had run other cases, and ran in a fresh one",
    "Look for state or memory that one case leaves behind.",
)


class Attempts:
    def __init__(self, bench: Bench, ledger: Ledger, scratch: Path, start_s: float) -> None:
        self._bench, self._ledger, self._scratch = bench, ledger, scratch
        self.start_s = start_s
        """How long processes last took to start."""
        self.last_s = 0.0
        """How long the last attempt took, without that."""

    def trial(
        self, entry: Entry, *, sharers: int, share_s: float, deadline: float, retries_hangs: bool
    ) -> Attempt | None:
        """Return an attempt that succeeded, or whose faults are the case's own.

        `sharers` is the number of cases that share a start. The result is None if it had to
        stop while a failure was still in doubt.
        """
        attempts: list[Attempt] = []
        while True:
            attempt = self._undisturbed(entry, sharers, share_s, deadline)
            attempts.append(attempt)
            entry.case = with_counts(entry.case, attempt)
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

    def state_folder(self, entry: Entry) -> Path:
        return self._scratch / f"state-{id(entry)}"

    def _is_blamed(self, entry: Entry, role: str, attempt: Attempt) -> bool:
        if failures.is_blamed(entry.case, role, self._ledger.head):
            return True
        has_succeeded = failures.is_flaky(getattr(entry.case, role))
        return not has_succeeded and not is_worth_retrying(attempt.faults[role])

    def _undisturbed(self, entry: Entry, sharers: int, share_s: float, deadline: float) -> Attempt:
        """Return an attempt whose faults came neither from another case nor from the other side."""

        def run() -> Attempt:
            return self._attempt(entry, sharers, share_s, deadline)

        attempt = run()
        if attempt.has_failed_on_one_core:
            # The sides may have collided over a file, a lock or a port.
            entry.needs_turns, fault = True, next(iter(attempt.faults.values()))
            attempt = run()
            if not attempt.faults:
                entry.notices += (_retry_notice(_IN_TURNS, fault),)
        failed = [fault for fault in attempt.faults.values() if fault.status in FAILED_STATUSES]
        if entry.is_apart or not failed:
            return attempt
        if self._bench.cases_served > 1:
            # An earlier case may have left the process short of memory, or worse.
            entry.needs_fresh_processes = True
            attempt = run()
            if not attempt.faults:
                entry.notices += (_retry_notice(_IN_A_FRESH_PROCESS, failed[0]),)
        if any(map(may_lack_memory, attempt.faults.values())):
            entry.is_apart, finding = True, attempt.finding
            attempt = run()
            attempt.notices += (
                sequential_trial.CONFIRMED if attempt.faults else sequential_trial.NOTICE,
            )
            if not entry.case.candidate.trials and not attempt.faults:
                attempt.finding = finding or sequential_trial.UNCHECKED
        return attempt

    def _attempt(self, entry: Entry, sharers: int, share_s: float, deadline: float) -> Attempt:
        before = clock.now()
        if entry.needs_fresh_processes:
            self._bench.clear()
        if not entry.is_apart and self._bench.use(group_of(entry.planned)):
            self.start_s = clock.now() - before
        started, head = clock.now(), self._ledger.head
        if entry.needs_turns:
            head = replace(head, settings=replace(head.settings, timing="turns"))
        request = Request(
            case=entry.case,
            head=head,
            started=started - self.start_s / sharers,
            share_s=share_s,
            deadline=deadline,
        )
        case, folder = entry.planned, self.state_folder(entry)
        if entry.is_apart:
            attempt = sequential_trial.run_apart(
                self._bench, case, state_folder=folder, request=request
            )
        else:
            policy = None if entry.is_checked else entry.case.same_work_policy
            attempt = run_trial(
                self._bench, case, policy=policy, state_folder=folder, request=request
            )
            entry.is_checked = entry.is_checked or not attempt.faults
        self.last_s = clock.now() - started - attempt.check_s
        return attempt


def _with_earlier(attempts: list[Attempt], doubtful: list[str]) -> Attempt | None:
    """One side is blamed, and the other failed by chance: give that one an earlier success."""
    last, (role,) = attempts[-1], doubtful
    good = next((each for each in reversed(attempts) if role not in each.faults), None)
    faults = {other: fault for other, fault in last.faults.items() if other != role}
    return good and replace(good, faults=faults)


def _retry_notice(advice: tuple[str, str], fault: SideFault) -> Notice:
    what, remedy = advice
    first_line = fault.fault.message.splitlines()[0]
    return Notice(code="retried", message=f"{what}: {first_line}", remedy=remedy)
