"""Where a slower case's time went, in words."""

from collections.abc import Iterator, Sequence

from speedstats.reports import quantities
from speedstats.results.records import Case, Part


def sentences(case: Case) -> Iterator[str]:
    if case.verdict != "slower" or not (found := case.breakdown):
        return
    is_ddp = case.params.get("world_size", 1) != 1
    names = {"backward": "backward with all-reduce"} if is_ddp else {}
    if found.phases:
        phase = found.phase and names.get(found.phase, found.phase)
        lead = f"The time went mostly to {phase}" if phase else "No one phase stands out"
        yield f"{lead}: {_changes(found.phases, names)}."
    if found.operators:
        lead = f"By operator, mostly to {found.operator}" if found.operator else "By operator"
        traces = f" Traces for Perfetto: {', '.join(found.traces)}" if found.traces else ""
        yield f"{lead}: {_changes(found.operators, {})}.{traces}"


def _changes(parts: Sequence[Part], names: dict[str, str]) -> str:
    return ", ".join(f"{names.get(part.name, part.name)} {_change(part)}" for part in parts)


def _change(part: Part) -> str:
    change_s = (part.candidate_ms - part.baseline_ms) / 1000
    return f"{'-' if change_s < 0 else '+'}{quantities.time_range_text([abs(change_s)])}"
