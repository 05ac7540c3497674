"""The sentences that say which phases and operators made a case slower."""

from collections.abc import Iterator, Sequence

from speedstats.causes.slow_phase import change_ms
from speedstats.reports import quantities
from speedstats.results.records import Case, Part


def sentences(case: Case) -> Iterator[str]:
    if case.verdict != "slower" or not (breakdown := case.breakdown):
        return
    is_ddp = case.params.get("world_size", 1) != 1
    names = {"backward": "backward with all-reduce"} if is_ddp else {}
    if breakdown.phases:
        phase = breakdown.phase and names.get(breakdown.phase, breakdown.phase)
        lead = f"The time went mostly to {phase}" if phase else "No one phase stands out"
        yield f"{lead}: {_changes(breakdown.phases, names)}."
    if breakdown.operators:
        mostly = f", mostly to {breakdown.operator}" if breakdown.operator else ""
        traces = f" Traces for Perfetto: {', '.join(breakdown.traces)}" if breakdown.traces else ""
        yield f"By operator{mostly}: {_changes(breakdown.operators, {})}.{traces}"


def _changes(parts: Sequence[Part], names: dict[str, str]) -> str:
    texts = []
    for part in parts:
        sign = "-" if change_ms(part) < 0 else "+"
        size = quantities.rough_time_text(abs(change_ms(part)) / 1000)
        texts.append(f"{names.get(part.name, part.name)} {sign}{size}")
    return ", ".join(texts)
