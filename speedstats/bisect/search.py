"""Narrowing a slowdown or a failure to the commit or version that brought it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from speedstats.bisect import rules as judge
from speedstats.bisect.records import Bisection, Purpose, Step
from speedstats.bisect.text import step_line
from speedstats.causes.regressions import by_signature
from speedstats.core.decoding import read_text
from speedstats.core.digests import digest
from speedstats.core.errors import InputError
from speedstats.core.files import require_writable, write_atomically
from speedstats.core.text import clipped
from speedstats.nightly.matrix import as_target
from speedstats.plan.job import make_job
from speedstats.plan.options import Options, SideOptions
from speedstats.reports import outcome
from speedstats.results.records import Case, Result
from speedstats.run.comparison import compare
from speedstats.run.preparing import side_specs
from speedstats.run.progress import Progress
from speedstats.targets.git import Repository

Builds = Mapping[str, str]
"""Each target with its name, from the good end to the bad."""


def commits_between(good: str, bad: str, progress: Progress) -> Builds:
    """Along first parents, so a merged branch is one step."""
    repository = Repository.around(Path.cwd())
    first, last = (
        repository.commit_of(name.removeprefix("git:"), fetch=True, say=progress.say)
        for name in (good, bad)
    )
    if first == last or repository.ask("merge-base", "--is-ancestor", first, last) is None:
        raise InputError(
            f"{good} is no ancestor of {bad}. Give the older, good commit first; "
            "in a shallow clone, run git fetch --unshallow."
        )
    line = (
        repository.ask("rev-list", "--first-parent", "--parents", f"{first}..{last}") or ""
    ).split("\n")
    if line[-1].split()[1:2] != [first]:
        raise InputError(
            f"{good} is on a branch that was merged into {bad}, so the commits between them are "
            "in no one order. Give a good commit from git log --first-parent."
        )
    form = "--format=%H %h %s"
    lines = repository.ask("log", "--first-parent", "--reverse", form, f"{first}..{last}") or ""
    start = repository.ask("log", "-1", form, first) or first
    pairs = (line.partition(" ") for line in [start, *lines.split("\n")])
    return {f"git:{commit}": clipped(name, 70) for commit, _, name in pairs}


def versions_between(good: str, bad: str, versions: Sequence[str], package: str) -> Builds:
    """`versions` are in order, with or without the ends."""
    start = versions.index(good) + 1 if good in versions else 0
    stop = versions.index(bad) if bad in versions else len(versions)
    if good == bad or start > stop:
        raise InputError(f"{good} must come before {bad} in --versions. List the oldest first.")
    return {as_target(name, package): name for name in (good, *versions[start:stop], bad)}


class Bisector:
    """`options.out` keeps each step, and `options.resume` goes on from there."""

    def __init__(self, builds: Builds, options: Options, progress: Progress) -> None:
        self._names, self._builds, self._progress = builds, [*builds], progress
        self._out, self._options = options.out, replace(options, out=None, resume=False)
        self._job = make_job(self._against(self._builds[0], self._builds[-1]))
        for build in self._builds if not self._builds[0].startswith("git:") else ():
            side_specs(make_job(self._against(build, build)))
        what = (
            options.workloads,
            self._job.suite.name,
            options.axes,
            options.filters,
            sorted(options.only or ()),
        )
        self._state = Bisection(plan=digest(self._builds, what, self._job.tolerance))
        if self._out:
            require_writable(self._out)
        self._earlier = self._read(self._out) if self._out and options.resume else ()

    def run(self) -> Bisection:
        first = self._step("reproduce", 0, len(self._builds) - 1, self._options)
        if not judge.is_reproduced(first):
            return self._save(conclusion="not_reproduced")
        options = replace(self._options, only=frozenset([first.case]))
        half = judge.dividing_tolerance(first)
        # To see whether a case fails takes one short trial.
        narrowing = (
            replace(options, trials=1, steps=2)
            if first.failure
            else replace(options, tolerance=half)
        )
        good, bad, skipped = 0, len(self._builds) - 1, set[int]()
        while untried := set(range(good + 1, bad)) - skipped:
            middle = min(untried, key=lambda n: (abs(2 * n - good - bad), n))
            match judge.is_bad(self._step("narrow", 0, middle, narrowing), first):
                case None:
                    skipped.add(middle)
                case found:
                    good, bad = (good, middle) if found else (middle, bad)
        confirming = replace(options, tolerance=min(self._job.tolerance, half))
        last = self._step("confirm", good, bad, narrowing if first.failure else confirming)
        return self._save(
            conclusion=judge.conclude(first, last, bad - good),
            last_good=self._builds[good],
            suspects=tuple(self._builds[good + 1 : bad + 1]),
        )

    def _against(self, baseline: str, candidate: str, options: Options | None = None) -> Options:
        sides = SideOptions(target=baseline), SideOptions(target=candidate)
        return replace(options or self._options, baseline=sides[0], candidate=sides[1])

    def _step(self, purpose: Purpose, baseline: int, candidate: int, options: Options) -> Step:
        blank = Step(
            purpose=purpose, baseline=self._builds[baseline], candidate=self._builds[candidate]
        )
        known = (s for s in self._earlier if (s.purpose, s.candidate) == (purpose, blank.candidate))
        step = next(known, None) or self._measure(blank, options)
        self._save(steps=(*self._state.steps, step))
        self._progress.say(step_line(step, self._state.steps[0], self._names))
        return step

    def _measure(self, blank: Step, options: Options) -> Step:
        try:
            result = compare(
                self._against(blank.baseline, blank.candidate, options), self._progress
            )
        except InputError as error:
            if blank.purpose != "narrow":
                raise
            return replace(blank, broken=str(error).partition("\n")[0])
        wanted = self._state.steps[0].case if self._state.steps else None
        return _read_off(blank, result, wanted)

    def _save(self, **changes: Any) -> Bisection:
        self._state = replace(self._state, **changes)
        if self._out and len(self._state.steps) >= len(self._earlier):
            write_atomically(
                self._out, msgspec.json.format(msgspec.json.encode(self._state)) + b"\n"
            )
        return self._state

    def _read(self, path: Path) -> tuple[Step, ...]:
        if not path.exists():
            return ()
        try:
            earlier = msgspec.json.decode(read_text(path), type=Bisection)
        except msgspec.DecodeError as error:
            raise InputError(f"{path} is no bisection: {error}. Name another --out.") from error
        if (earlier.bisection_version, earlier.plan) != (
            self._state.bisection_version,
            self._state.plan,
        ):
            raise InputError(
                f"{path} is of other builds or cases. Give the same ones, or leave --resume out."
            )
        # What ended it without an answer is worth another try, perhaps with a larger budget.
        is_open = earlier.conclusion in ("unconfirmed", "not_reproduced")
        return earlier.steps[:-1] if is_open else earlier.steps


def _read_off(blank: Step, result: Result, wanted: str | None) -> Step:
    # A case that failed early may lack its shape, and so its id.
    cases = [case for case in result.cases if case.id == wanted] or result.cases
    case = min(cases, key=_worst_first, default=None)
    if not case or not (case.failure == "new" or case.candidate.status == "ok"):
        faults = [
            side.fault.message
            for side in (result.baseline, result.candidate)
            if side and side.fault
        ]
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
