"""Making one side's run from its files. Each file counts as a repeat in a process of its own."""

import math
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from speedstats.core.dates import parse_date
from speedstats.core.errors import InputError
from speedstats.core.text import counted, listed
from speedstats.core.units import scale_of
from speedstats.formats.entries import plain_spelling
from speedstats.formats.runs import LONG_PAUSE
from speedstats.results.builds import commit_of
from speedstats.results.records import FAILED_STATUSES, Case, Notice, Result, Trial

_SUFFIXES = (".json", ".jsonl", ".csv", ".tsv", ".md", ".txt", ".gz")
_DIFFERENT_DAYS = Notice(
    code="different_days",
    message="The files of one side are from different days, and were taken for repeats.",
    remedy="If the code changed meanwhile, give only the latest, or use history add.",
)


def files_in(path: Path) -> list[Path]:
    """List the result files in a folder, or return the path itself if it is not a folder."""
    if not path.is_dir():
        return [path]
    found = [
        file
        for file in sorted(path.rglob("*"))
        if file.suffix.lower() in _SUFFIXES and file.is_file() and _may_be_result(file)
    ]
    if not found:
        raise InputError(f"{path} has no file that ends in {', '.join(_SUFFIXES)}. Give a file.")
    return found


def _may_be_result(file: Path) -> bool:
    return not file.name.upper().startswith((".", "README"))


def latest(runs: Sequence[Result], path: Path) -> Result:
    """Choose the run to compare from a file that holds several. They are never averaged."""
    *earlier, last = runs
    if not earlier:
        return last
    cases = [case for run in runs for case in run.cases]
    if len({case.id for case in cases}) == len(cases):  # No case was run twice.
        side = last.candidate and replace(last.candidate, commit=None)
        return replace(last, cases=tuple(cases), candidate=side)
    if last.started_at == earlier[-1].started_at:
        commits = [commit_of(run.candidate) for run in runs if run.candidate]
        raise InputError(
            f"{path} has rows of several commits ({listed(commits, 5)}), and no date tells which "
            "is the latest. Keep one, add a date column, or compare two with --across commit=A,B."
        )
    # A few cases that were run again soon after belong to the run before them.
    recent = [run for run in runs if run.candidate == last.candidate and _are_close(run, last)]
    last = replace(last, cases=tuple({c.id: c for run in recent for c in run.cases}.values()))
    notice = Notice(
        code="latest_run",
        message=f"{path} holds {len(runs)} runs. Only the latest, of {last.started_at}, was used.",
        remedy="speedstats history add reads them all.",
    )
    return replace(last, warnings=(*last.warnings, notice))


def _are_close(first: Result, second: Result) -> bool:
    if not (first.started_at and second.started_at):
        return first.started_at == second.started_at
    start, end = (datetime.fromisoformat(parse_date(run.started_at)) for run in (first, second))
    return abs(end - start) < LONG_PAUSE


def pooled(runs: Sequence[Result]) -> Result:
    first, *others = runs
    if not others:
        return first
    commits = sorted({commit_of(run.candidate) for run in runs if run.candidate} - {""})
    if len(commits) > 1:
        raise InputError(
            f"One side has runs of several commits ({listed(commits, 5)}), which are not repeats. "
            "Give the runs of one commit, or track them all with history add."
        )
    repeats: dict[str, list[Case]] = {}
    for case in (case for run in runs for case in run.cases):
        repeats.setdefault(plain_spelling(case.id), []).append(case)
    side, warnings = first.candidate, [each for run in runs for each in run.warnings]
    if not commits and not all(_are_close(first, run) for run in others):
        warnings.append(_DIFFERENT_DAYS)
    more = f" and {counted(len(others), 'more run')}"
    return replace(
        first,
        run_id="",
        complete=all(run.complete for run in runs),
        started_at=max(run.started_at for run in runs),
        candidate=side and replace(side, origin=(side.origin or side.target) + more),
        machines={key: machine for run in runs for key, machine in run.machines.items()},
        warnings=tuple(dict.fromkeys(warnings)),
        cases=tuple(map(_pooled_case, repeats.values())),
    )


def _pooled_case(repeats: list[Case]) -> Case:
    """A case fails if any of its repeats does."""
    failed = [case for case in repeats if case.candidate.status in FAILED_STATUSES]
    valued = [case for case in repeats if case.candidate.value is not None]
    if failed or len(valued) < 2:
        return (failed or valued or repeats)[0]
    kind, size = scale_of(valued[0].candidate.unit)
    trials, values = [], []
    for side in (case.candidate for case in valued):
        own_kind, own_size = scale_of(side.unit)
        if own_kind != kind:
            raise InputError(
                f"The case {valued[0].id[:200]!r} has units that do not convert in the files of "
                "one side. Give files of one benchmark."
            )
        factor, value = own_size / size, side.value or 0
        values.append(value * factor)
        for trial in side.trials or [Trial(samples=(value,))]:
            trials.append(replace(trial, samples=tuple(each * factor for each in trial.samples)))
    mean = math.fsum(values) / len(values)
    side = replace(valued[0].candidate, value=mean, low=None, high=None, trials=tuple(trials))
    return replace(valued[0], candidate=side)
