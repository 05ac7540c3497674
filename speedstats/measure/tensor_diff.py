"""How far apart two observations of one step are, and what that is in words."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from speedstats.method.accuracy import precision_of
from speedstats.worker.protocol import Observation, Sketch

Ranks = Sequence[Observation]
_QUANTITIES = {"outputs": "outputs", "gradients": "gradients", "update": "parameter updates"}
_NOTABLE_SHARE = 1e-3
"""A tensor below this share of the whole may be pure rounding, as a bias before a norm is."""
_LEAST_OUTPUT = 1e-4
"""An output whose norm is below this may be pure rounding, as a residual is."""


@dataclass(frozen=True)
class Floors:
    """A gap below its floor is rounding."""

    outputs: float = 1e-3
    size: float = 0.02
    distance: float = 0.1
    tensor: float = 0.5
    ignores_update: bool = False
    """A weight of 16 bits loses most of a small update to rounding."""


def floors_for(device: str, dtypes: Iterable[str] = ()) -> Floors:
    """Allow for the lowest of those precisions. An accelerator may also convolve in TF32."""
    usual = Floors() if device == "cpu" else Floors(outputs=1e-2)
    lower = {each: precision_of(each, device) for each in dtypes if each.endswith("16")}
    if not lower:
        return usual
    outputs, gradients = max((each.outputs, each.gradients) for each in lower.values())
    return replace(
        usual,
        outputs=outputs,
        size=gradients / 2,
        distance=gradients,
        ignores_update=not all(each.startswith("amp") for each in lower),
    )


@dataclass(frozen=True)
class Gap:
    size: float
    floor: float
    text: str
    """The text speaks of the second observation as the candidate."""

    @property
    def is_wide(self) -> bool:
        return self.size > self.floor


def between(a: Ranks, b: Ranks, floors: Floors) -> dict[tuple[str, str], Gap]:
    """Return the widest gap on any rank, for each quantity that both have and each measure."""
    widest: dict[tuple[str, str], Gap] = {}
    for first, second in zip(a, b, strict=True):
        ours, theirs = first.quantities, second.quantities
        for quantity in _QUANTITIES:
            is_ignored = quantity == "update" and floors.ignores_update
            if quantity in ours and quantity in theirs and not is_ignored:
                for measure, gap in _gaps(quantity, ours[quantity], theirs[quantity], floors):
                    known = widest.setdefault((quantity, measure), gap)
                    widest[quantity, measure] = max(known, gap, key=lambda each: each.size)
    return widest


def is_finite(ranks: Ranks) -> bool:
    return None not in _norms(ranks)


def is_empty(ranks: Ranks) -> bool:
    return not any(_norms(ranks))


def _norms(ranks: Ranks) -> list[float | None]:
    return [each.norm for rank in ranks for own in rank.quantities.values() for each in own]


def _gaps(
    quantity: str, a: list[Sketch], b: list[Sketch], floors: Floors
) -> Iterator[tuple[str, Gap]]:
    noun = _QUANTITIES[quantity]
    if len(a) != len(b):
        text = f"The baseline's {noun} are {len(a)} tensors, and the candidate's {len(b)}."
        yield "count", Gap(math.inf, 0, text)
        return
    a, b = _aligned(a, b)
    distance = _distance(a, b)
    if quantity == "outputs":
        text = f"The outputs differ by {_percent(distance)}."
        yield "distance", Gap(distance, floors.outputs, text)
        yield from _each_output(a, b, floors) if len(a) > 1 else ()
        return
    ours, theirs = _norm(a), _norm(b)
    yield "size", Gap(_log_ratio(ours, theirs), floors.size, _size_text(noun, ours, theirs))
    yield "distance", Gap(distance, floors.distance, f"The {noun} differ by {_percent(distance)}.")
    least = _NOTABLE_SHARE * max(ours, theirs)
    norms = [(x.name, x.norm or 0, y.norm or 0) for x, y in zip(a, b, strict=True)]
    if notable := [each for each in norms if max(each[1:]) > least]:
        name, ours, theirs = max(notable, key=lambda each: _log_ratio(*each[1:]))
        text = _size_text(f"{noun} of {name}", ours, theirs)
        yield "tensor", Gap(_log_ratio(ours, theirs), floors.tensor, text)


def _each_output(a: list[Sketch], b: list[Sketch], floors: Floors) -> Iterator[tuple[str, Gap]]:
    """Measure each output alone, since boxes in pixels would hide scores that are all wrong."""
    for number, (x, y) in enumerate(zip(a, b, strict=True)):
        distance = _distance([x], [y]) if _norm([x, y]) > _LEAST_OUTPUT else 0
        text = f"The values of {x.name} differ by {_percent(distance)}."
        yield f"output {number}", Gap(distance, floors.distance, text)


def _aligned(a: list[Sketch], b: list[Sketch]) -> tuple[list[Sketch], list[Sketch]]:
    """Sort by name if both have the same names, since frameworks list them in different orders."""
    if sorted(each.name for each in a) != sorted(each.name for each in b):
        return a, b
    return sorted(a, key=lambda each: each.name), sorted(b, key=lambda each: each.name)


def _norm(tensors: list[Sketch]) -> float:
    return math.hypot(*(each.norm or 0 for each in tensors))


def _distance(a: list[Sketch], b: list[Sketch]) -> float:
    """Estimate the relative L2 distance from the norms and the sketches."""
    pairs = list(zip(a, b, strict=True))
    by_norm = math.hypot(*((x.norm or 0) - (y.norm or 0) for x, y in pairs))
    by_sketch = math.hypot(*(_sketch_distance(x.sums, y.sums) for x, y in pairs))
    # Values of one sign make a sketch larger than the norm; values that cancel make it smaller.
    sketches = [math.hypot(*(math.hypot(*each.sums) for each in side)) for side in (a, b)]
    norm = max(_norm(a), _norm(b))
    return max(by_norm / norm, by_sketch / max(norm, *sketches)) if norm else 0


def _sketch_distance(a: list[float], b: list[float]) -> float:
    length = max(len(a), len(b))
    return math.dist(a + [0] * (length - len(a)), b + [0] * (length - len(b)))


def _log_ratio(a: float, b: float) -> float:
    if a == b:
        return 0
    return abs(math.log(b / a)) if a and b else math.inf


def _size_text(noun: str, ours: float, theirs: float) -> str:
    if not ours or not theirs:
        zero, other = ("baseline", "candidate") if theirs else ("candidate", "baseline")
        return f"The {zero}'s {noun} are zero, and the {other}'s are not."
    return f"The candidate's {noun} are {theirs / ours:.3g} times as large as the baseline's."


def _percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.1 else f"{100 * share:.2g}%"
