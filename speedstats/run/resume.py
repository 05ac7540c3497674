"""Going on from an earlier run's result, provided that it measured the very same things."""

import contextlib
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from speedstats.core.errors import InputError
from speedstats.method.statuses import sides
from speedstats.results.records import Result
from speedstats.run import fingerprint
from speedstats.run.fingerprint import Fingerprint
from speedstats.run.state import RunState

_FROM_ATTEMPTS = ("retried", "alone", "apart", "reference", "sensitive", "search", "profile")
"""The warnings with these codes cannot be worked out again from the samples."""


def resume(state: RunState, earlier: Result, path: Path) -> None:
    difference = fingerprint.first_difference(_fingerprint(state.result()), _fingerprint(earlier))
    if difference := difference or _edited_since(earlier, state.loose_files):
        raise InputError(
            f"{path} cannot be resumed, because this has changed: {difference}. "
            "Repeat its command, or leave out --resume to start again."
        )
    state.continue_from(earlier, path)
    for entry, case in zip(state.entries, earlier.cases, strict=True):
        now = entry.case
        kept = replace(case, gates=now.gates, mute=now.mute, machine=now.machine, settle_s=None)
        state.update(entry, kept, (each for each in case.warnings if each.code in _FROM_ATTEMPTS))


def _fingerprint(result: Result) -> Fingerprint:
    found: Fingerprint = {"the list of cases": (result.kind, result.plan, len(result.cases))}
    # A source that failed to import has no hash. Here that counts, since it may have been fixed.
    for case in result.cases:
        hashes = [side.workload_hash for side in sides(case).values()]
        found[f"the source of {case.params.get('test', case.workload)}"] = hashes
    return found | fingerprint.of_measurements(result) | fingerprint.of_machine(result)


def _edited_since(earlier: Result, files: set[Path]) -> str | None:
    with contextlib.suppress(ValueError):
        # The start is recorded to the second.
        started = datetime.fromisoformat(earlier.started_at).timestamp() + 1
        for file in sorted(files):
            if file.exists() and file.stat().st_mtime > started:
                return str(file)
    return None
