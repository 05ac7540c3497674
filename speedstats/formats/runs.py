"""Telling apart the runs in one file, such as a log to which each night adds its rows."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from speedstats.formats import entries
from speedstats.formats.entries import Entry
from speedstats.results.records import Machine, Result, Side

_PAUSE = timedelta(minutes=10)
"""A case that comes again after this long is not a repeat, but the start of another run."""
LONG_PAUSE = timedelta(hours=12)


def to_runs(found: Iterable[Entry], side: Side, machine: Machine | None = None) -> list[Result]:
    """Return one run for each commit and date, oldest first. There is always at least one."""
    by_commit: dict[str, list[Entry]] = {}
    for entry in found:
        by_commit.setdefault(entry.stamp.commit, []).append(entry)
    runs = [
        entries.to_run(own, replace(side, commit=commit or None), machine, _start(own))
        for commit, of_commit in sorted(by_commit.items())
        for own in _by_date(of_commit)
    ]
    return sorted(runs, key=lambda run: run.started_at) or [entries.to_run((), side, machine)]


def _start(run: Sequence[Entry]) -> str:
    return min(filter(None, (entry.stamp.date for entry in run)), default="")


def _by_date(found: list[Entry]) -> list[list[Entry]]:
    """Split entries by date. Rows that are stamped one by one as they end stay together."""
    runs: list[list[Entry]] = [[]]
    seen: set[tuple[str, str]] = set()
    last = None
    by_date = sorted(found, key=lambda entry: entry.stamp.date)
    for date, group in itertools.groupby(by_date, lambda entry: entry.stamp.date):
        own = list(group)
        cases = {(entry.id, entry.stamp.repeat) for entry in own}
        now = datetime.fromisoformat(date) if date else None
        pause = now - last if now and last else timedelta.max  # Rows without a date come first.
        if runs[-1] and pause >= (LONG_PAUSE if seen.isdisjoint(cases) else _PAUSE):
            runs.append([])
            seen.clear()
        runs[-1] += own
        seen |= cases
        last = now
    return runs
