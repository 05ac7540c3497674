"""The outer loop: each round starts fresh processes and gives every open case one trial."""

import itertools
import math
import shutil
import statistics
import time
from dataclasses import replace
from pathlib import Path

from speedstats.judge import cases, prospects
from speedstats.measure import apart, footprint
from speedstats.measure.bench import Bench, Group
from speedstats.measure.faults import may_lack_memory
from speedstats.measure.sampling import Pace
from speedstats.measure.survey import describe_sides
from speedstats.measure.trial import Attempt, group_of, run_trial
from speedstats.results.records import FAILED_STATUSES, Notice
from speedstats.stats import effort, intervals
from speedstats.workflows.explaining import explain
from speedstats.workflows.ledger import Entry, Ledger
from speedstats.workflows.progress import Progress
from speedstats.workflows.provenance import note_imports

_FORECAST_CASES = 10
_LONGEST_START_S = 30
"""Until a start has been timed, all that went before stands in for one."""


class Rounds:
    def __init__(self, bench: Bench, ledger: Ledger, scratch: Path, progress: Progress) -> None:
        self._bench, self._ledger, self._options = bench, ledger, ledger.job.options
        self._scratch, self._progress = scratch, progress
        self._design = cases.design_of(ledger.head)
        self._deadline = ledger.started + (ledger.job.budget_s or math.inf)
        self._start_s = min(time.monotonic() - ledger.started, _LONGEST_START_S)
        """How long processes last took to start."""
        self._open = [e for e in ledger.entries if cases.needs_trial(e.case, ledger.head)]

    def run(self) -> None:
        self._ledger.save_if_due()
        while self._round():
            self._bench.clear()

    def _round(self) -> bool:
        """Whether it ran anything."""
        has_run = False
        for group in self._shuffled_groups():
            start_s = self._start_s
            for entry in group:
                if self._fits(entry, start_s):
                    self._trial(entry, sharers=len(group))
                    has_run, start_s = True, 0
        return has_run

    def _shuffled_groups(self) -> list[list[Entry]]:
        """In a new order each round, so that no case always follows the same one."""
        groups: dict[Group, list[Entry]] = {}
        for entry in self._bench.rng.sample(self._open, len(self._open)):
            groups.setdefault(group_of(entry.planned), []).append(entry)
        return list(groups.values())

    def _fits(self, entry: Entry, start_s: float) -> bool:
        left_s = self._deadline - time.monotonic()
        if entry.overhead_s is None:
            return left_s > 0
        return left_s > start_s + entry.overhead_s + min(cases.sampled_s(entry.case), default=0)

    def _trial(self, entry: Entry, sharers: int) -> None:
        self._show(entry)
        attempt, seconds = self._confirmed(entry, sharers)
        self._ledger.record(entry, attempt)
        seconds -= attempt.check_s
        sampled_s = cases.sampled_s(entry.case) or [0]
        entry.overhead_s = max(seconds - sampled_s[-1], 0)
        trial_s = entry.overhead_s + statistics.fmean(sampled_s) + self._start_s / sharers
        entry.case = replace(entry.case, trial_s=trial_s)
        self._describe_late_imports(entry)
        explain(self._bench, entry, self._options)
        self._ledger.save_if_due()
        if not cases.needs_trial(entry.case, self._ledger.head):
            self._open.remove(entry)
            shutil.rmtree(self._state_folder(entry), ignore_errors=True)

    def _confirmed(self, entry: Entry, sharers: int) -> tuple[Attempt, float]:
        """An attempt whose faults are the case's own, and the seconds that it took."""
        if entry.planned.scenario == "largest_batch":
            return footprint.largest_batches(self._bench, entry.planned, self._deadline), 0
        attempt, seconds = self._attempt(entry, sharers)
        failed = [f for f in attempt.faults.values() if f.status in FAILED_STATUSES]
        if entry.is_apart or not failed:
            return attempt, seconds
        if self._bench.cases_served > 1:
            # An earlier case may have left the process short of memory, or worse.
            attempt, seconds = self._attempt(entry, sharers)
            if not attempt.faults:
                entry.notices += (_retry_notice(failed[0].fault.message),)
        if any(map(may_lack_memory, attempt.faults.values())):
            entry.is_apart, finding = True, attempt.finding
            attempt, seconds = self._attempt(entry, sharers)
            attempt.notices += (apart.CONFIRMED if attempt.faults else apart.NOTICE,)
            if not entry.case.candidate.trials and not attempt.faults:
                attempt.finding = finding or apart.UNCHECKED
        return attempt, seconds

    def _attempt(self, entry: Entry, sharers: int) -> tuple[Attempt, float]:
        before = time.monotonic()
        if not entry.is_apart and self._bench.use(group_of(entry.planned)):
            self._start_s = time.monotonic() - before
        started = time.monotonic()

        def choose_count(round_s: float, pilot_ms: list[float]) -> tuple[int, bool]:
            overhead_s = time.monotonic() - started + self._start_s / sharers
            return self._sample_count(entry, round_s, pilot_ms, overhead_s)

        def note_slow_start(steps: int) -> None:
            entry.warmup_steps = max(entry.warmup_steps, steps)

        pace = Pace(
            note_slow_start=note_slow_start,
            choose_count=choose_count,
            steps=self._options.steps,
            warmup_steps=max(self._options.warmup or 0, entry.warmup_steps),
            deadline=self._deadline,
        )
        case, folder = entry.planned, self._state_folder(entry)
        if entry.is_apart:
            attempt = apart.run_apart(self._bench, case, state_folder=folder, pace=pace)
        else:
            policy = None if entry.is_checked else entry.case.same_work_policy
            attempt = run_trial(self._bench, case, policy=policy, state_folder=folder, pace=pace)
            entry.is_checked = entry.is_checked or not attempt.faults
        return attempt, time.monotonic() - started

    def _sample_count(
        self, entry: Entry, round_s: float, pilot_ms: list[float], overhead_s: float
    ) -> tuple[int, bool]:
        has_limit = any(gate.kind == "max_time" for gate in entry.case.gates)
        goes_on = entry.is_apart or (has_limit and "candidate" in self._bench.teams)
        if len(pilot_ms) < len(self._bench.setups) and not goes_on:
            return effort.FEWEST_SAMPLES, False  # The other side has failed: no ratio will come.
        least = self._design.fixed_trials or self._design.first_look
        owed = max(least - len(entry.case.candidate.trials), 1)
        share_s = (self._deadline - time.monotonic()) / len(self._open) / owed
        return prospects.sample_count(
            entry.case,
            self._ledger.head,
            round_s=round_s,
            pilot_ms=pilot_ms,
            overhead_s=overhead_s,
            available_s=max(share_s - (overhead_s if owed > 1 else 0), 0),
        )

    def _describe_late_imports(self, entry: Entry) -> None:
        """A workload may import its framework only when a case is built, or in its first step."""
        source = entry.planned.workload.source
        is_known = all((role, source) in self._bench.preloaded for role in self._bench.teams)
        if len(entry.case.candidate.trials) > 1:
            return
        note_imports(self._bench, self._ledger)
        if not is_known:
            described = describe_sides(self._bench, source, force=False)
            self._ledger.describe({role: d for role, d in described.items() if "path" in d})

    def _state_folder(self, entry: Entry) -> Path:
        return self._scratch / f"state-{id(entry)}"

    def _show(self, entry: Entry) -> None:
        total = len(self._ledger.entries)
        self._progress.show_trial(
            trial=len(entry.case.candidate.trials) + 1,
            case=entry.case,
            settled=total - len(self._open),
            total=total,
            likely_s=self._likely_s,
            most_s=self._deadline - time.monotonic(),
        )

    def _likely_s(self) -> float | None:
        """The time that the open cases will probably still take, from a few of those timed."""
        timed = (entry.case for entry in self._open if entry.case.trial_s)
        known = list(itertools.islice(timed, _FORECAST_CASES))
        if not known:
            return None
        total_s = 0.0
        for case in known:
            done = len(case.candidate.trials)
            more = prospects.trials_to_settle(case, self._ledger.head) or math.inf
            total = self._design.fixed_trials or max(done + more, intervals.FEWEST_TRIALS)
            total_s += (total - done) * (case.trial_s or 0)
        return total_s * len(self._open) / len(known)


def _retry_notice(message: str) -> Notice:
    return Notice(
        code="retried",
        message=f"It failed in a process that had run other cases, and ran in a fresh one: "
        f"{message.splitlines()[0]}",
        remedy="Look for state or memory that one case leaves behind.",
    )
