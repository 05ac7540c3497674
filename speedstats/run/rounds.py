"""The outer loop: each round starts fresh processes and gives every open case one trial."""

import math
import shutil
from pathlib import Path

from speedstats.core import clock
from speedstats.measure import peak_memory
from speedstats.measure.attempt import Attempt
from speedstats.measure.probe import describe_sides
from speedstats.measure.trial import process_key
from speedstats.measure.worker_pool import ProcessKey, WorkerPool
from speedstats.method import cases
from speedstats.method.intervals import design_of
from speedstats.method.trial import sampled_seconds
from speedstats.run import time_left
from speedstats.run.attempts import Attempts
from speedstats.run.device_time import measure_kernels
from speedstats.run.progress import Progress
from speedstats.run.provenance import note_frameworks, note_imports
from speedstats.run.slowdown_profile import Profiler
from speedstats.run.state import CaseEntry, RunState


class Rounds:
    def __init__(
        self, pool: WorkerPool, state: RunState, scratch: Path, progress: Progress, start_s: float
    ) -> None:
        """`start_s` is how long the first processes took to start."""
        self._pool, self._state, self._options = pool, state, state.job.options
        self._progress = progress
        self._attempts = Attempts(pool, state, scratch, start_s)
        self._profiler = Profiler(pool, state, progress)
        design = design_of(state.conditions).uncorrected
        self._fewest_trials = design.fixed_trials or design.first_look
        self._deadline = state.started + (state.job.budget_s or math.inf)
        self._open = [e for e in state.entries if cases.needs_trial(e.case, state.conditions)]
        self._hung: list[CaseEntry] = []
        self._least_s: dict[object, float] = {}
        """The least that another trial of a case would take, without starting processes."""
        self._has_advised = False

    def run(self) -> None:
        self._state.save_if_due()
        self._run_rounds()
        # A case that hung is tried again only now, so that it takes no other case's budget.
        self._open += self._hung
        for entry in _one_of_each_family(self._hung):
            if not entry.case.candidate.trials:
                self._trial(entry, cases_per_process=1)
        self._run_rounds()

    def _run_rounds(self) -> None:
        while self._round():
            self._pool.clear()
            self._advise()

    def _round(self) -> bool:
        """Return whether it ran anything."""
        has_run = False
        for group in self._shuffled_groups():
            start_s = self._attempts.start_s
            for entry in group:
                least_s = self._least_s.get(entry.family)
                if self._left_s > (start_s + least_s if least_s else 0):
                    self._trial(entry, cases_per_process=len(group))
                    has_run, start_s = True, 0
        return has_run

    @property
    def _left_s(self) -> float:
        return self._deadline - clock.now()

    def _shuffled_groups(self) -> list[list[CaseEntry]]:
        """The order is new in each round, so that no case always follows the same one."""
        groups: dict[ProcessKey, list[CaseEntry]] = {}
        for entry in _one_of_each_family(self._pool.rng.sample(self._open, len(self._open))):
            groups.setdefault(process_key(entry.planned), []).append(entry)
        return list(groups.values())

    def _trial(self, entry: CaseEntry, cases_per_process: int) -> None:
        self._show(entry)
        if entry.planned.scenario == "largest_batch":
            attempt = peak_memory.largest_batches(self._pool, entry.planned, self._deadline)
            self._state.record(entry, attempt)
        else:
            self._timed_trial(entry, cases_per_process)
        self._describe_late_imports(entry)
        is_hooked = measure_kernels(self._pool, self._state, entry)
        self._profiler.explain(self._state.family_of(entry), self._left_s)
        if is_hooked:
            self._pool.clear()  # A profiler leaves hooks behind, which would slow the next case.
        self._state.save_if_due()
        family = [each for each in self._state.family_of(entry) if each in self._open]
        closed = [e for e in family if not cases.needs_trial(e.case, self._state.conditions)]
        for each in closed:
            self._open.remove(each)
        if closed and closed == family:
            shutil.rmtree(self._attempts.weights_folder(entry), ignore_errors=True)

    def _timed_trial(self, entry: CaseEntry, cases_per_process: int) -> None:
        family = [each for each in self._state.family_of(entry) if each in self._open]
        can_wait = len(self._open) > len(family) and entry not in self._hung
        attempt = self._attempts.trial(
            entry,
            cases_per_process=cases_per_process,
            share_s=self._share_s(),
            deadline=self._deadline,
            retries_hangs=not can_wait,
        )
        if attempt is None:
            self._state.update(entry, entry.case)
            for each in family if can_wait else ():
                self._open.remove(each)
                self._hung.append(each)
            return
        seconds, compile_s = self._attempts.last_s, _compile_s(attempt)
        trial_s = seconds + self._attempts.start_s / cases_per_process
        self._state.record(entry, attempt, trial_s)
        number = len(entry.case.candidate.trials)
        if number <= self._fewest_trials:
            # Until a verdict is possible, compiling is like installing, and costs no budget.
            self._deadline += compile_s
        # A later trial can be shorter than a long one. On a CPU its compiler's cache is warm.
        compile_s *= not self._pool.setups["candidate"].accelerator
        long = (t for t in attempt.trials.values() if t.is_long and not t.is_single_shot)
        self._least_s[entry.family] = max(seconds - compile_s - sum(map(sampled_seconds, long)), 0)
        if self._options.verbose and attempt.plan:
            self._progress.explain_trial(number, entry.case, attempt.plan, trial_s)

    def _share_s(self) -> float:
        """Divide the time left among the trials that this machine's open cases still owe.

        Each is taken to need one more than the fewest, since few settle at their first look.
        """
        spare = not self._state.settings.trials
        done = (len(entry.case.candidate.trials) for entry in _one_of_each_family(self._open))
        return self._left_s / sum(max(self._fewest_trials - n, 1) + spare for n in done)

    def _describe_late_imports(self, entry: CaseEntry) -> None:
        """A workload may import its framework only when a case is built, or in its first step."""
        source = entry.planned.workload.source
        is_known = all((role, source) in self._pool.preloaded for role in self._pool.groups)
        if len(entry.case.candidate.trials) > 1 or entry.planned.workload.kind == "command":
            return
        note_imports(self._pool, self._state)
        if not is_known:
            described = describe_sides(self._pool, source, import_framework=False)
            note_frameworks(self._state, {r: d for r, d in described.items() if d.framework})

    def _advise(self) -> None:
        """Speak once, as soon as enough trials show the noise to be too high for the budget."""
        still_open = [entry.case for entry in self._open]
        has_spread = any(len(case.candidate.trials) >= self._fewest_trials for case in still_open)
        if self._has_advised or not has_spread or not self._options.baseline:
            return
        if (time_left.seconds_left(still_open, self._state.conditions) or 0) > self._left_s > 0:
            self._progress.say(time_left.advice(still_open, self._state.conditions))
            self._has_advised = True

    def _show(self, entry: CaseEntry) -> None:
        total, conditions = len(self._state.entries), self._state.conditions

        def forecast_s(is_cautious: bool) -> float | None:
            still_open = [each.case for each in self._open]
            return time_left.seconds_left(still_open, conditions, is_cautious=is_cautious)

        self._progress.show_trial(
            trial=len(entry.case.candidate.trials) + 1,
            case=entry.case,
            settled=total - len(self._open),
            total=total,
            forecast_s=forecast_s,
            most_s=self._left_s,
        )


def _one_of_each_family(entries: list[CaseEntry]) -> list[CaseEntry]:
    return list({entry.family: entry for entry in entries}.values())


def _compile_s(attempt: Attempt) -> float:
    """Return how much longer than an ordinary step the sides' first steps took."""
    return sum(
        max((t.first_step_s or 0) - max(t.samples) / 1000, 0) for t in attempt.trials.values()
    )
