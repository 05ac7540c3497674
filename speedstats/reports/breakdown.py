"""The sentences that list how much each phase and operator of a slower case changed."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from speedstats.causes.slow_phase import change_ms
from speedstats.reports import quantities
from speedstats.results.records import Case, Part


def sentences(case: Case) -> Iterator[str]:
    if case.verdict != "slower" or not (breakdown := case.breakdown):
        return
    if phases := [replace(part, name=phase_name(case, part.name)) for part in breakdown.phases]:
        yield f"By phase: {changes_text(phases)}."
    if breakdown.operators:
        traces = f" Traces for Perfetto: {', '.join(breakdown.traces)}" if breakdown.traces else ""
        yield f"By operator: {changes_text(breakdown.operators)}.{traces}"


def phase_name(case: Case, phase: str) -> str:
    is_ddp = case.params.get("world_size", 1) != 1
    return "backward with all-reduce" if is_ddp and phase == "backward" else phase


def changes_text(parts: Sequence[Part]) -> str:
    return ", ".join(
        f"{part.name.removeprefix('aten::')} {added_text(change_ms(part))}" for part in parts
    )


def added_text(added_ms: float) -> str:
    return f"{'-' if added_ms < 0 else '+'}{quantities.rough_time_text(abs(added_ms) / 1000)}"
