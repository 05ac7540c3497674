"""Going on from an earlier run's result, provided that it measured the very same things."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from speedstats.core.errors import InputError
from speedstats.method import statuses
from speedstats.plan import gates
from speedstats.results.builds import state_of
from speedstats.results.records import Case, Result
from speedstats.run.state import Ledger

_OF_SIDES = ("target", "python", "framework", "version", "commit", "execution", "threads", "env")
_OF_SETTINGS = ("allocator", "steps", "warmup", "timing", "memory_limit_bytes")
_OF_ATTEMPTS = ("retried", "alone", "apart", "reference", "sensitive", "search", "profile")
"""These warnings cannot be worked out again from the samples."""


def resume(ledger: Ledger, earlier: Result, path: Path) -> None:
    differences = (*_differences(ledger.result(), earlier), *_edited(ledger.loose_files, earlier))
    if difference := next(iter(differences), None):
        raise InputError(
            f"{path} cannot be resumed: {difference} not the same as it was then. "
            "Repeat its command, or leave out --resume to start again."
        )
    ledger.head = replace(ledger.head, run_id=earlier.run_id, started_at=earlier.started_at)
    ledger.earlier_s = earlier.duration_s or 0
    for entry, case in zip(ledger.entries, earlier.cases, strict=True):
        now = entry.case
        kept = replace(case, gates=now.gates, mute=now.mute, machine=now.machine, settle_s=None)
        known = gates.known_failure(ledger.job, entry.planned.point, case.candidate)
        entry.case = replace(kept, known_failure=known)
        entry.notices = tuple(each for each in case.warnings if each.code in _OF_ATTEMPTS)
        ledger.judge(entry)
        entry.is_apart = any(warning.code == "apart" for warning in case.warnings)


def _differences(now: Result, earlier: Result) -> Iterator[str]:
    if (now.kind, now.plan, len(now.cases)) != (earlier.kind, earlier.plan, len(earlier.cases)):
        yield "the list of cases is"
    for role in ("baseline", "candidate"):
        own, old = getattr(now, role), getattr(earlier, role)
        if own and old and state_of(own) != state_of(old):
            yield f"the {role}'s commit, or an uncommitted file that git does not ignore, is"
        for name in _OF_SIDES if own and old else ():
            # A framework is described only once something has imported it.
            if getattr(old, name) not in (None, getattr(own, name)):
                yield f"the {role}'s {name} is"
    # A result without a timing is from a release that recorded no warm-up either.
    for name in _OF_SETTINGS if earlier.settings.timing else {*_OF_SETTINGS} - {"warmup", "timing"}:
        if getattr(now.settings, name) != getattr(earlier.settings, name):
            yield f"the setting {name} is"
    if _hardware(now) != _hardware(earlier):
        yield "the machine is"
    for case, before in zip(now.cases, earlier.cases, strict=False):
        if _hashes(case) != _hashes(before):
            yield f"the source of {case.workload} is"


def _edited(files: set[Path], earlier: Result) -> Iterator[str]:
    with contextlib.suppress(ValueError):
        # The start is recorded to the second.
        started = datetime.fromisoformat(earlier.started_at).timestamp() + 1
        yield from (f"{f} is" for f in sorted(files) if f.exists() and f.stat().st_mtime > started)


def _hardware(result: Result) -> set[object]:
    return {(each.cpu, each.cores, each.accelerator) for each in result.machines.values()}


def _hashes(case: Case) -> list[str | None]:
    return [side.workload_hash for side in statuses.sides(case).values()]
