"""Measuring suspects again before an issue is opened, with the configuration's command."""

import os
import re
import subprocess
from collections.abc import Sequence
from dataclasses import replace

from speedstats.causes.regressions import Signal, is_believed
from speedstats.core import children
from speedstats.core.errors import InputError
from speedstats.core.secret_env import SECRETS
from speedstats.core.text import counted, log_tail
from speedstats.diffing.comparison import Request, diff, load_any
from speedstats.formats.table import FAILURES_ONLY
from speedstats.method import crowding
from speedstats.plan.config import Config
from speedstats.plan.options import Options
from speedstats.results.builds import commit_of
from speedstats.results.records import Case, Result, Side


def confirmed(signals: Sequence[Signal], result: Result, config: Config) -> list[Signal]:
    """Each signal, with only the cases that were as bad again. A vanished case needs no proof."""
    suspects = [case for each in signals if each.change != "removed" for case in each.cases]
    if not suspects:
        return list(signals)
    fresh = _measure(suspects, result, config)
    by_id = {case.id: case for case in fresh.cases}
    absent = [case.id for case in suspects if case.id not in by_id]
    if absent and FAILURES_ONLY not in fresh.warnings:
        raise InputError(
            f"signal.remeasure left out {counted(len(absent), 'suspect')}, such as "
            f"{absent[0][:200]!r}. Have it run all the cases that $SPEEDSTATS_SUSPECTS lists."
        )
    slower = (by_id[c.id] for c in suspects if c.verdict == "slower" and c.id in by_id)
    if any(crowding.spoils_ratio(case, fresh) for case in slower):
        raise InputError(
            "Other programs took the cores that signal.remeasure needed, so no issue was opened. "
            "Stop them, and run this again."
        )

    def agrees(case: Case, again: Case | None) -> bool:
        if again is None or again.failure in ("new", "both"):
            return again is not None
        if not (again.verdict == "slower" and again.relative_speed and case.relative_speed):
            return False
        # Where one number is all there is, at least half of the loss must be there again.
        is_half = again.relative_speed.estimate**2 <= case.relative_speed.estimate
        return is_half or (again.confirmed and is_believed(again, fresh))

    kept = (
        each
        if each.change == "removed"
        else replace(each, cases=tuple(c for c in each.cases if agrees(c, by_id.get(c.id))))
        for each in signals
    )
    return [each for each in kept if each.cases]


def _measure(suspects: Sequence[Case], result: Result, config: Config) -> Result:
    with children.scratch_folder() as folder:
        listing, before, after = (folder / name for name in ("suspects", "baseline", "result"))
        listing.write_text(
            "".join(f"{case.id}\n" for case in suspects if case.id.isprintable()), "utf-8"
        )
        given = {
            "SUSPECTS": str(listing),
            "OUT": str(after),
            "BASELINE_OUT": str(before),
            "BASELINE": _commit(result.baseline),
            "CANDIDATE": _commit(result.candidate),
        }
        try:
            done = _run(config, {f"SPEEDSTATS_{name}": value for name, value in given.items()})
        except subprocess.TimeoutExpired:
            raise InputError(
                "signal.remeasure took too long, so no issue was opened. Raise remeasure_timeout."
            ) from None
        if not after.exists():
            fault = (
                f"signal.remeasure exited with {done.returncode} and wrote no result, so no issue "
                "was opened. Have it write one to $SPEEDSTATS_OUT."
            )
            raise InputError("\n  | ".join([fault, *log_tail(done.stdout)]))
        options = Options(config=config.path, tolerance=result.settings.tolerance)
        if before.exists():
            return diff(Request(files=[before, after], options=options))
        fresh = load_any(after, options)
        if fresh.kind == "run" and any(case.verdict == "slower" for case in suspects):
            raise InputError(
                "signal.remeasure measured only one side, which cannot confirm a slowdown. "
                "Have it write the baseline's file to $SPEEDSTATS_BASELINE_OUT."
            )
        return fresh


def _commit(side: Side | None) -> str:
    """The file may be anyone's, so nothing but a hash gets from it to the command."""
    commit = side and commit_of(side)
    return commit if commit and re.fullmatch("[0-9a-f]{7,64}", commit) else ""


def _run(config: Config, variables: dict[str, str]) -> "subprocess.CompletedProcess[str]":
    return children.run(
        ["/bin/sh", "-c", f"exec 2>&1\n{config.signal.remeasure}"],
        cwd=config.folder,
        env={name: value for name, value in os.environ.items() if name not in SECRETS} | variables,
        timeout_s=config.signal.remeasure_timeout_s,
    )
