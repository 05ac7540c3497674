"""Runs the `signal.remeasure` command, to confirm suspected regressions before issues open."""

import os
import re
import subprocess
from collections.abc import Sequence
from dataclasses import replace

from speedstats.causes.regressions import Signal, is_credible
from speedstats.core import children
from speedstats.core.errors import InputError
from speedstats.core.secret_env import SECRETS
from speedstats.core.text import counted, log_tail
from speedstats.diffing.comparison import Request, diff, load_any
from speedstats.formats.entries import FAILURES_ONLY
from speedstats.method import crowding
from speedstats.method.conditions import Conditions
from speedstats.plan.config import Config
from speedstats.plan.options import Options
from speedstats.results.builds import commit_of
from speedstats.results.records import Case, Result, Side
from speedstats.results.warnings import has_warning


def confirmed(signals: Sequence[Signal], result: Result, config: Config) -> list[Signal]:
    """Keep only the cases that are bad again. A vanished case is kept without measuring it."""
    suspects = [case for each in signals if each.change != "removed" for case in each.cases]
    if not suspects:
        return list(signals)
    fresh = _measure(suspects, result, config)
    by_id = {case.id: case for case in fresh.cases}
    absent = [case.id for case in suspects if case.id not in by_id]
    if absent and not has_warning(fresh, FAILURES_ONLY.code):
        raise InputError(
            f"signal.remeasure left out {counted(len(absent), 'suspect')}, such as "
            f"{absent[0][:200]!r}. Make it run all the cases that $SPEEDSTATS_SUSPECTS lists."
        )
    slower = (by_id[c.id] for c in suspects if c.verdict == "slower" and c.id in by_id)
    if any(crowding.invalidates_ratio(case, Conditions.of(fresh)) for case in slower):
        raise InputError(
            "Other programs took the cores that signal.remeasure needed, so no issue was opened. "
            "Stop them, and run this again."
        )
    kept = []
    for each in signals:
        cases = [
            c for c in each.cases if each.change == "removed" or _is_bad_again(c, by_id, fresh)
        ]
        if cases:
            kept.append(replace(each, cases=tuple(cases)))
    return kept


def _is_bad_again(case: Case, by_id: dict[str, Case], fresh: Result) -> bool:
    again = by_id.get(case.id)
    if again is None or again.failure in ("new", "both"):
        return again is not None
    if not (again.verdict == "slower" and again.relative_speed and case.relative_speed):
        return False
    # Without an interval to confirm it, at least half of the slowdown must appear again.
    is_half = again.relative_speed.estimate**2 <= case.relative_speed.estimate
    return is_half or (again.confirmed and is_credible(again, fresh))


def _measure(suspects: Sequence[Case], result: Result, config: Config) -> Result:
    with children.scratch_folder() as folder:
        listing, before, after = (folder / name for name in ("suspects", "baseline", "result"))
        ids = [case.id for case in suspects if case.id.isprintable()]
        listing.write_text("".join(f"{each}\n" for each in ids), "utf-8")
        env = {name: value for name, value in os.environ.items() if name not in SECRETS} | {
            "SPEEDSTATS_SUSPECTS": str(listing),
            "SPEEDSTATS_OUT": str(after),
            "SPEEDSTATS_BASELINE_OUT": str(before),
            "SPEEDSTATS_BASELINE": _commit(result.baseline),
            "SPEEDSTATS_CANDIDATE": _commit(result.candidate),
        }
        command = ["/bin/sh", "-c", f"exec 2>&1\n{config.signal.remeasure}"]
        timeout_s = config.signal.remeasure_timeout_s
        try:
            done = children.run(command, cwd=config.folder, env=env, timeout_s=timeout_s)
        except subprocess.TimeoutExpired:
            raise InputError(
                "signal.remeasure took too long, so no issue was opened. Raise remeasure_timeout."
            ) from None
        if not after.exists():
            fault = (
                f"signal.remeasure exited with {done.returncode} and wrote no result, so no issue "
                "was opened. Make it write one to $SPEEDSTATS_OUT."
            )
            raise InputError("\n  | ".join([fault, *log_tail(done.stdout)]))
        options = Options(config=config.path, tolerance=result.settings.tolerance)
        if before.exists():
            return diff(Request(sides=[[before], [after]], options=options))
        fresh = load_any(after, options)
        if fresh.kind == "run" and any(case.verdict == "slower" for case in suspects):
            raise InputError(
                "signal.remeasure measured only one side, which cannot confirm a slowdown. "
                "Make it write the baseline's file to $SPEEDSTATS_BASELINE_OUT."
            )
        return fresh


def _commit(side: Side | None) -> str:
    """Return the commit only if it is a hash, because the result file is not trusted."""
    commit = side and commit_of(side)
    return commit if commit and re.fullmatch("[0-9a-f]{7,64}", commit) else ""
