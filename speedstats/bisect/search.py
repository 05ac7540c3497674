"""The binary search for the commit or version that caused a slowdown or a failure."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from speedstats.bisect import rules
from speedstats.bisect.builds import Builds
from speedstats.bisect.records import Bisection, Purpose, Step
from speedstats.bisect.text import step_line
from speedstats.causes.regressions import by_signature
from speedstats.core.decoding import read_text
from speedstats.core.digests import digest
from speedstats.core.errors import InputError
from speedstats.core.files import require_writable, write_atomically
from speedstats.plan.job import make_job
from speedstats.plan.options import Options, SideOptions
from speedstats.reports import outcome
from speedstats.reports.sides import build_faults
from speedstats.results.records import Case, Result
from speedstats.run.comparison import compare
from speedstats.run.preparing import side_specs
from speedstats.run.progress import Progress


class Bisector:
    """A bisection that saves each step to `options.out`. `options.resume` continues from there."""

    def __init__(self, builds: Builds, options: Options, progress: Progress) -> None:
        self._names, self._builds, self._progress = builds, [*builds], progress
        self._out, self._options = options.out, replace(options, out=None, resume=False)
        job = make_job(_with_sides(self._options, self._builds[0], self._builds[-1]))
        if not self._builds[0].startswith("git:"):
            for build in self._builds:  # Refuse a mistyped version before measuring anything.
                side_specs(make_job(_with_sides(self._options, build, build)))
        only = sorted(options.only or ())
        cases = (options.workloads, job.suite.name, options.axes, options.filters, only)
        self._tolerance = job.tolerance
        self._state = Bisection(plan=digest(self._builds, cases, job.tolerance))
        if self._out:
            require_writable(self._out)
        self._saved_steps = self._read(self._out) if self._out and options.resume else ()

    def run(self) -> Bisection:
        good, bad, skipped = 0, len(self._builds) - 1, set[int]()
        first = self._step("reproduce", good, bad, self._options)
        if not rules.is_reproduced(first):
            return self._save(conclusion="not_reproduced")
        options = replace(self._options, only=frozenset([first.case]))
        if first.failure:  # One short trial shows whether a case fails.
            narrowing = confirming = replace(options, trials=1, steps=2)
        else:
            tolerance = rules.dividing_tolerance(first)
            narrowing = replace(options, tolerance=tolerance)
            confirming = replace(options, tolerance=min(self._tolerance, tolerance))
        while untried := set(range(good + 1, bad)) - skipped:
            middle = min(untried, key=lambda n: (abs(2 * n - good - bad), n))
            is_bad = rules.is_bad(self._step("narrow", 0, middle, narrowing), first)
            if is_bad is None:
                skipped.add(middle)
            else:
                good, bad = (good, middle) if is_bad else (middle, bad)
        last = self._step("confirm", good, bad, confirming)
        return self._save(
            conclusion=rules.conclude(first, last, bad - good),
            last_good=self._builds[good],
            suspects=tuple(self._builds[good + 1 : bad + 1]),
        )

    def _step(self, purpose: Purpose, old: int, new: int, options: Options) -> Step:
        blank = Step(purpose=purpose, baseline=self._builds[old], candidate=self._builds[new])
        saved = {(step.purpose, step.candidate): step for step in self._saved_steps}
        step = saved.get((purpose, blank.candidate)) or self._measure(blank, options)
        self._save(steps=(*self._state.steps, step))
        self._progress.say(step_line(step, self._state.steps[0], self._names))
        return step

    def _measure(self, blank: Step, options: Options) -> Step:
        try:
            options = replace(options, skips_untouched=False)
            result = compare(_with_sides(options, blank.baseline, blank.candidate), self._progress)
        except InputError as error:
            if blank.purpose != "narrow":
                raise
            return replace(blank, broken=str(error).partition("\n")[0])
        wanted = self._state.steps[0].case if self._state.steps else None
        return _step_from(blank, result, wanted)

    def _save(self, **changes: Any) -> Bisection:
        self._state = replace(self._state, **changes)
        if self._out and len(self._state.steps) >= len(self._saved_steps):
            content = msgspec.json.format(msgspec.json.encode(self._state))
            write_atomically(self._out, content + b"\n")
        return self._state

    def _read(self, path: Path) -> tuple[Step, ...]:
        if not path.exists():
            return ()
        try:
            saved = msgspec.json.decode(read_text(path), type=Bisection)
        except msgspec.DecodeError as error:
            raise InputError(f"{path} is not a bisection: {error}. Use another --out.") from error
        if saved.plan != self._state.plan or saved.bisection_version != Bisection.bisection_version:
            raise InputError(
                f"{path} is for other builds or cases. Give the same ones, or leave out --resume."
            )
        # A last step that gave no answer is measured again, since the budget may now be larger.
        is_open = saved.conclusion in ("unconfirmed", "not_reproduced")
        return saved.steps[:-1] if is_open else saved.steps


def _with_sides(options: Options, baseline: str, candidate: str) -> Options:
    old, new = SideOptions(target=baseline), SideOptions(target=candidate)
    return replace(options, baseline=old, candidate=new)


def _step_from(blank: Step, result: Result, wanted: str | None) -> Step:
    # A case that failed early may not know its input shape, and then it has another id.
    cases = [case for case in result.cases if case.id == wanted] or result.cases
    case = min(cases, key=_worst_first, default=None)
    if not case or not (case.failure == "new" or case.candidate.status == "ok"):
        faults = [fault.message for fault in build_faults(result).values()]
        return replace(blank, broken=faults[0] if faults else outcome.summarize(result).headline)
    return replace(
        blank,
        case=case.id,
        verdict=case.verdict,
        relative_speed=case.relative_speed,
        failure=next(iter(by_signature([case]))) if case.failure == "new" else "",
    )


def _worst_first(case: Case) -> tuple[bool, bool, float]:
    speed = case.relative_speed.estimate if case.relative_speed else math.inf
    return case.failure != "new", case.verdict != "slower", speed
