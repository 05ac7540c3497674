"""Checking that both sides compute the same step.

No fixed tolerance fits every model: with batch normalisation over a few values, two correct runs
give gradients tens of percent apart. So a wide gap counts only if it is far wider than what a few
roundings do to either side. Where it is not, the step is seen again with the normalisation frozen.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from speedstats.measure import tensor_diff
from speedstats.measure.launch import SideSetup
from speedstats.measure.side_workloads import given_to
from speedstats.measure.tensor_diff import Floors, Gap, Ranks
from speedstats.plan.cases import PlannedCase
from speedstats.results.records import SameWork
from speedstats.worker.protocol import Observation, Observe, Output, TensorInfo, Weights

Observer = Callable[[str, Observe], Ranks]
"""It gives what a side saw, or nothing if the side has failed."""
_NOISE_MARGIN = 5
_ROLES = ("baseline", "candidate")
_KINDS = {"parameters": "parameter", "inputs": "input"}


@dataclass(frozen=True)
class SameWorkResult:
    state: SameWork
    notes: tuple[str, ...] = ()
    first_step_s: Mapping[str, float] = field(default_factory=dict)
    """The time of each side's first step, if the check ran it."""
    is_advisory: bool = False
    """Whether a difference only gives a note, whatever the policy."""
    doubtful_outputs: Mapping[str, Sequence[Output]] | None = None
    """Outputs that differ between the sides, which the next trial must give again to count."""


def check(
    observe: Observer,
    setups: Mapping[str, SideSetup],
    weights: Mapping[str, list[Weights]],
    case: PlannedCase,
) -> SameWorkResult:
    """Both sides must be built, and have the same values wherever their tensors correspond."""
    baseline, candidate = (weights[role][0] for role in _ROLES)
    given = [given_to(setups[role], case)["dtype"] for role in _ROLES]
    # A function, such as an ONNX file's, shows its precision only in its inputs.
    held = [_float_types(each, "inputs") for each in (baseline, candidate)]
    is_mixed = given[0] != given[1] or (all(held) and held[0] != held[1])
    notes = () if given[0] != given[1] else _type_notes(baseline, candidate)
    if notes := notes + _structure_notes(baseline, candidate):
        return SameWorkResult("differs", notes)
    is_one_framework = len({setup.target.framework for setup in setups.values()}) == 1
    dtypes = [*given, *held[0], *held[1]] if is_mixed or not is_one_framework else []
    floors = tensor_diff.floors_for(case.given["device"], dtypes)
    first_step_s: dict[str, float] = {}
    distance: tuple[str, ...] = ()
    for frozen in (False, True):
        seen = {role: observe(role, Observe(frozen=frozen, jitter=False)) for role in _ROLES}
        for role, ranks in seen.items():
            if ranks:
                first_step_s.setdefault(role, max(rank.seconds for rank in ranks))
        if not all(seen.values()):
            return SameWorkResult("unchecked", (), first_step_s)
        if notes := _step_notes(*(ranks[0] for ranks in seen.values())):
            return SameWorkResult("differs", notes, first_step_s)
        if is_mixed and not frozen:
            distance = _distance_notes(seen, floors)
        state, notes = _compare_with_noise(observe, seen, frozen, floors)
        if state != "unchecked" or not all(ranks[0].can_freeze for ranks in seen.values()):
            break
    return SameWorkResult(state, notes if state == "differs" else notes + distance, first_step_s)


def _distance_notes(seen: Mapping[str, Ranks], floors: Floors) -> tuple[str, ...]:
    if not all(map(tensor_diff.is_finite, seen.values())):
        return ()
    gaps = tensor_diff.between(seen["baseline"], seen["candidate"], floors)
    return _notes({key: gap for key, gap in gaps.items() if key[0] == "outputs"})


def _compare_with_noise(
    observe: Observer, seen: Mapping[str, Ranks], frozen: bool, floors: Floors
) -> tuple[SameWork, tuple[str, ...]]:
    """Compare the gaps between the sides with those that rounding makes within a side."""
    baseline, candidate = seen.values()
    broken = [role for role, observation in seen.items() if not tensor_diff.is_finite(observation)]
    if len(broken) == 1:
        return "differs", (f"Only the {broken[0]} computed NaN or infinity.",)
    if broken:
        return "unchecked", ("Both sides computed NaN or infinity.",)
    if tensor_diff.is_empty(baseline) and tensor_diff.is_empty(candidate):
        return "unchecked", ("The step gave no tensor but zeros to compare.",)
    wide = {
        key: gap
        for key, gap in tensor_diff.between(baseline, candidate, floors).items()
        if gap.is_wide
    }
    if not wide:
        return "checked", ()
    is_weighed = False
    for role, observation in seen.items():
        jittered = observe(role, Observe(frozen=frozen, jitter=True)) if wide else None
        if jittered and tensor_diff.is_finite(jittered):
            noise = tensor_diff.between(observation, jittered, floors)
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
    """Describe each quantity by the first measure that shows a difference."""
    texts: dict[str, str] = {}
    for (quantity, _), gap in wide.items():
        texts.setdefault(quantity, gap.text)
    return tuple(texts.values())


def _step_notes(baseline: Observation, candidate: Observation) -> tuple[str, ...]:
    """Say if only one side trains. Compare the dropout rates, since the check turns dropout off."""
    notes = []
    for role, own, other in (("baseline", baseline, candidate), ("candidate", candidate, baseline)):
        if "update" in own.quantities.keys() - other.quantities.keys():
            return (f"Only the {role} is trained. To compare the outputs, use --mode inference.",)
        only = (rate for rate in own.dropout_rates if rate not in other.dropout_rates)
        notes += [f"Only the {role} has dropout at a rate of {rate:g}." for rate in only]
    return tuple(notes)


def _float_types(side: Weights, kind: str) -> list[str]:
    return sorted({each.dtype for each in side.tensors.get(kind, ()) if "float" in each.dtype})


def _type_notes(*sides: Weights) -> tuple[str, ...]:
    types = [sorted({t.dtype for t in side.tensors.get("parameters", ())}) for side in sides]
    if not all(types) or types[0] == types[1]:
        return ()
    first, second = (" and ".join(each) for each in types)
    return (f"The baseline's parameters are {first}, and the candidate's {second}.",)


def _structure_notes(baseline: Weights, candidate: Weights) -> tuple[str, ...]:
    notes = []
    for kind, noun in _KINDS.items():
        if kind not in baseline.tensors or kind not in candidate.tensors:
            continue
        ours, theirs = baseline.tensors[kind], candidate.tensors[kind]
        if sorted(each.shape for each in ours) == sorted(each.shape for each in theirs):
            continue
        if len(ours) == len(theirs) and (resized := _first_resized(ours, theirs)):
            notes.append(resized)
            continue
        only = [_first_extra("baseline", ours, theirs), _first_extra("candidate", theirs, ours)]
        notes.append(
            f"The baseline has {len(ours)} {noun} tensors and the candidate {len(theirs)}; "
            f"{', and '.join(filter(None, only))}."
        )
    return tuple(notes)


def _first_resized(ours: list[TensorInfo], theirs: list[TensorInfo]) -> str:
    for old, new in zip(ours, theirs, strict=True):
        if old.name == new.name and old.shape != new.shape:
            return f"The baseline's {old.name} is {_size(old)}, and the candidate's {_size(new)}."
    return ""


def _size(tensor: TensorInfo) -> str:
    return "×".join(map(str, tensor.shape)) or "a scalar"


def _first_extra(role: str, own: list[TensorInfo], other: list[TensorInfo]) -> str:
    known = [(each.name, each.shape) for each in other]
    extra = next((each for each in own if (each.name, each.shape) not in known), None)
    return f"only the {role} has {extra.name} ({_size(extra)})" if extra else ""
