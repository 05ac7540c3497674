"""Decides whether a case that an issue watches has recovered.

A case that is no slower than last night may still be slow, so the issue keeps its earlier level.
"""

import math
from dataclasses import dataclass

from speedstats.core.digests import digest
from speedstats.core.units import scale_of
from speedstats.issues.snapshot import Fingerprint, Snapshot
from speedstats.method.stored_cases import base_value
from speedstats.results.records import NOT_RUN_STATUSES, Case, Change

_MODEL_CHARACTERS = 80


@dataclass(frozen=True)
class WatchedCase:
    key: str
    """This is a hash of the case's id."""
    model: str
    level: float | None = None
    """This was the baseline's value when the case became slower."""
    speed: float | None = None
    scale: str = ""
    """This is a hash of what the values measure. Values on different scales are not compared."""
    is_recovered: bool = False


def key_of(case: Case) -> str:
    return digest(case.id)[:12]


def watch(case: Case, snapshot: Snapshot) -> WatchedCase:
    level, speed = case.baseline and base_value(case.baseline), case.relative_speed
    return WatchedCase(
        key_of(case),
        (case.workload or case.id)[:_MODEL_CHARACTERS],
        float(f"{level:.5g}") if level and speed else None,
        float(f"{speed.estimate:.4g}") if speed else None,
        _scale(case, snapshot),
    )


def _scale(case: Case, snapshot: Snapshot) -> str:
    # When both sides are measured together, the fix may be a change to the workload's source.
    source = case.candidate.workload_hash if snapshot.kind == "diff" else None
    return digest(case.metric, scale_of(case.candidate.unit)[0], source)[:4]


def has_recovered(
    change: Change, before: WatchedCase, then: Fingerprint, case: Case, now: Snapshot
) -> bool:
    """Judge the case now. If the snapshot has no evidence either way, it keeps its state."""
    status = case.candidate.status
    if change == "removed":
        return status not in NOT_RUN_STATUSES
    if change == "failed" or status != "ok":
        return status == "ok"
    if before.scale != _scale(case, now):
        return before.is_recovered
    least, speed = 1 / (1 + now.tolerance), case.relative_speed
    value, lost = base_value(case.candidate), before.speed or 1
    if now.kind == "diff" and then.machine == now.fingerprint.machine and before.level and value:
        ratio = before.level / value if case.metric.better == "lower" else value / before.level
        # A single value rarely returns exactly. Noise may explain up to a third of the loss.
        slack = 0 if now.noise_spread is None else min(2 * now.noise_spread, -math.log(lost) / 3)
        return ratio >= min(least, math.sqrt(lost) if before.is_recovered else math.exp(-slack))
    if not speed or now.machines_differ:
        return before.is_recovered
    if case.verdict == "slower" or before.is_recovered:
        return case.verdict != "slower"
    if now.kind == "compare" and then.baseline == now.fingerprint.baseline:
        return case.verdict in ("same", "faster") or (speed.low or 0) >= least
    # The baseline has moved and includes the slowdown, so only a matching speed-up undoes it.
    return case.verdict == "faster" and lost * (speed.high or speed.estimate) >= least
