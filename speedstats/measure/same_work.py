"""Whether both sides compute the same step.

No fixed tolerance fits every model: with batch normalisation over a few values, two correct runs
give gradients tens of percent apart. So a wide gap counts only if it is far wider than what a few
roundings do to either side. Where it is not, the step is seen again with the normalisation frozen.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from speedstats.measure import tensor_diff
from speedstats.measure.tensor_diff import Gap
from speedstats.measure.worker_pool import Bench
from speedstats.results.records import SameWork

_NOISE_MARGIN = 5
_ROLES = ("baseline", "candidate")
_KINDS = {"parameters": "parameter", "inputs": "input"}


@dataclass(frozen=True)
class Finding:
    state: SameWork
    notes: tuple[str, ...] = ()
    first_step_s: Mapping[str, float] = field(default_factory=dict)
    """By role, where the check ran a side's first step."""


def check(bench: Bench, listings: Mapping[str, list[Any]], device: str) -> Finding:
    """Both sides must be built, and have the same state wherever their tensors correspond."""
    if notes := _structure_notes(*(listings[role][0] for role in _ROLES)):
        return Finding("differs", notes)
    first_step_s: dict[str, float] = {}
    for frozen in (False, True):
        seen = {role: bench.alone(role, "observe", frozen=frozen, jitter=False) for role in _ROLES}
        for role, ranks in seen.items():
            if ranks:
                first_step_s.setdefault(role, max(rank["seconds"] for rank in ranks))
        baseline, candidate = seen.values()
        if baseline is None or candidate is None:
            return Finding("unchecked", (), first_step_s)
        if notes := _dropout_notes(baseline[0]["dropout_rates"], candidate[0]["dropout_rates"]):
            return Finding("differs", notes, first_step_s)
        state, notes = _weigh(bench, baseline, candidate, frozen, device)
        if state != "unchecked" or not all(side[0]["can_freeze"] for side in (baseline, candidate)):
            break
    return Finding(state, notes, first_step_s)


def _weigh(
    bench: Bench,
    baseline: tensor_diff.Observation,
    candidate: tensor_diff.Observation,
    frozen: bool,
    device: str,
) -> tuple[SameWork, tuple[str, ...]]:
    seen = {"baseline": baseline, "candidate": candidate}
    broken = [role for role, observation in seen.items() if not tensor_diff.is_finite(observation)]
    if len(broken) == 1:
        return "differs", (f"Only the {broken[0]} computed NaN or infinity.",)
    if broken:
        return "unchecked", ("Both sides computed NaN or infinity.",)
    if tensor_diff.is_empty(baseline) and tensor_diff.is_empty(candidate):
        return "unchecked", ("The step gave no tensor but zeros to compare.",)
    wide = {
        key: gap
        for key, gap in tensor_diff.between(baseline, candidate, device).items()
        if gap.is_wide
    }
    if not wide:
        return "checked", ()
    is_weighed = False
    for role, observation in seen.items():
        jittered = bench.alone(role, "observe", frozen=frozen, jitter=True) if wide else None
        if jittered and tensor_diff.is_finite(jittered):
            noise = tensor_diff.between(observation, jittered, device)
            wide = {key: gap for key, gap in wide.items() if _stands_out(gap, noise.get(key))}
            is_weighed = True
    if wide and is_weighed:
        return "differs", _notes(wide)
    return "unchecked", (
        "The step is random even with dropout off, or so sensitive to rounding that two correct "
        "runs could differ as much as these do.",
    )


def _stands_out(gap: Gap, noise: Gap | None) -> bool:
    return noise is None or gap.size > _NOISE_MARGIN * noise.size


def _notes(wide: Mapping[tuple[str, str], Gap]) -> tuple[str, ...]:
    """For each quantity, the first measure that shows a difference."""
    texts: dict[str, str] = {}
    for (quantity, _), gap in wide.items():
        texts.setdefault(quantity, gap.text)
    return tuple(texts.values())


def _dropout_notes(baseline: list[float], candidate: list[float]) -> tuple[str, ...]:
    """With dropout off, the numbers cannot show that a side has none."""
    return tuple(
        f"Only the {role} has dropout at a rate of {rate:g}."
        for role, own, other in (
            ("baseline", baseline, candidate),
            ("candidate", candidate, baseline),
        )
        for rate in own
        if rate not in other
    )


def _structure_notes(baseline: dict[str, Any], candidate: dict[str, Any]) -> tuple[str, ...]:
    notes = []
    types = [sorted({each[2] for each in side["parameters"]}) for side in (baseline, candidate)]
    if all(types) and types[0] != types[1]:
        first, second = (" and ".join(each) for each in types)
        notes.append(f"The baseline's parameters are {first}, and the candidate's {second}.")
    for kind, noun in _KINDS.items():
        ours, theirs = baseline[kind], candidate[kind]
        if sorted(each[1] for each in ours) == sorted(each[1] for each in theirs):
            continue
        only = [
            f"only the {role} has {name} ({'×'.join(map(str, shape))})"
            for role, own, other in (("baseline", ours, theirs), ("candidate", theirs, ours))
            for name, shape, _ in [e for e in own if e[:2] not in [o[:2] for o in other]][:1]
        ]
        notes.append(
            f"The baseline has {len(ours)} {noun} tensors and the candidate {len(theirs)}; "
            f"{', and '.join(only)}."
        )
    return tuple(notes)
