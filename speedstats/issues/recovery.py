"""Whether a case that was signalled has recovered.

Tonight's run being no slower than last night's is no recovery, so the level before is remembered.
"""

import math
from dataclasses import dataclass

from speedstats.core.digests import digest
from speedstats.core.units import scale_of
from speedstats.method.stored_cases import amount
from speedstats.results.records import Case, Change, Result

_MODEL_CHARACTERS = 80


@dataclass(frozen=True)
class Watched:
    key: str
    """A hash of the case's id."""
    model: str
    level: float | None = None
    """The baseline's value when the case became slower."""
    speed: float | None = None
    scale: str = ""
    """A hash of what its values measure."""
    is_recovered: bool = False


@dataclass(frozen=True)
class Footing:
    """Hashes of what a result's ratios and values are relative to."""

    baseline: str
    machine: str


def key_of(case: Case) -> str:
    return digest(case.id)[:12]


def watched(case: Case, result: Result) -> Watched:
    level, speed = case.baseline and amount(case.baseline), case.relative_speed
    return Watched(
        key_of(case),
        (case.workload or case.id)[:_MODEL_CHARACTERS],
        float(f"{level:.5g}") if level and speed else None,
        float(f"{speed.estimate:.4g}") if speed else None,
        _scale(case, result),
    )


def _scale(case: Case, result: Result) -> str:
    # Side by side, a fix may well be in the workload's source.
    source = case.candidate.workload_hash if result.kind == "diff" else None
    return digest(case.metric, scale_of(case.candidate.unit)[0], source)[:4]


def footing(result: Result) -> Footing:
    side = result.baseline
    build = side and (side.revision and side.revision.commit, side.commit, side.version)
    setting = side and (sorted(side.env.items()), side.execution, any(build or ()) or side.target)
    hardware = sorted({repr((m.cpu, m.accelerator, m.cores)) for m in result.machines.values()})
    return Footing(digest(build, setting), digest(hardware))


def has_recovered(
    change: Change, before: Watched, case: Case, result: Result, then: Footing, now: Footing
) -> bool:
    """Where the result shows nothing either way, the case stays as it was."""
    status = case.candidate.status
    if change == "removed":
        return status not in ("missing", "skipped")
    if change == "failed" or status != "ok":
        return status == "ok"
    if before.scale != _scale(case, result):
        return before.is_recovered
    least, speed = 1 / (1 + result.settings.tolerance), case.relative_speed
    value, lost = amount(case.candidate), before.speed or 1
    if result.kind == "diff" and then.machine == now.machine and before.level and value:
        ratio = before.level / value if case.metric.better == "lower" else value / before.level
        # One number seldom comes back exactly. Noise may excuse up to a third of the loss.
        excused = min(2 * result.noise.spread, -math.log(lost) / 3) if result.noise else 0
        return ratio >= min(least, math.sqrt(lost) if before.is_recovered else math.exp(-excused))
    if not speed or any(warning.code == "machines" for warning in result.warnings):
        return before.is_recovered
    if case.verdict == "slower" or before.is_recovered:
        return case.verdict != "slower"
    if result.kind == "compare" and then.baseline == now.baseline:
        return case.verdict in ("same", "faster") or (speed.low or 0) >= least
    return case.verdict == "faster" and lost * (speed.high or speed.estimate) >= least
