"""How far apart two observations of one step are, and what that is in words."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

Observation = Sequence[dict[str, Any]]
"""By rank. Under each quantity, a `[name, norm, sketch]` for each tensor."""

_QUANTITIES = {"outputs": "outputs", "gradients": "gradients", "update": "parameter updates"}
# A gap below its floor is rounding. Accelerators may convolve in TF32, with ten bits of precision.
_OUTPUT_FLOOR, _ACCELERATOR_OUTPUT_FLOOR = 1e-3, 1e-2
_SIZE_FLOOR, _DISTANCE_FLOOR, _TENSOR_FLOOR = 0.02, 0.1, 0.5
_NOTABLE_SHARE = 1e-3
"""A tensor below this share of the whole may be pure rounding, as a bias before a norm is."""


@dataclass(frozen=True)
class Gap:
    size: float
    floor: float
    text: str
    """Speaks of the second observation as the candidate."""

    @property
    def is_wide(self) -> bool:
        return self.size > self.floor


def between(a: Observation, b: Observation, device: str) -> dict[tuple[str, str], Gap]:
    """By quantity and measure, the widest gap on any rank."""
    widest: dict[tuple[str, str], Gap] = {}
    for ours, theirs in zip(a, b, strict=True):
        for quantity in _QUANTITIES:
            if quantity in ours and quantity in theirs:
                for measure, gap in _gaps(quantity, ours[quantity], theirs[quantity], device):
                    known = widest.setdefault((quantity, measure), gap)
                    widest[quantity, measure] = max(known, gap, key=lambda each: each.size)
    return widest


def is_finite(observation: Observation) -> bool:
    return all(
        norm is not None
        for rank in observation
        for quantity in _QUANTITIES
        for _, norm, _ in rank.get(quantity, ())
    )


def is_empty(observation: Observation) -> bool:
    return not any(
        norm for rank in observation for q in _QUANTITIES for _, norm, _ in rank.get(q, ())
    )


def _gaps(quantity: str, a: list[Any], b: list[Any], device: str) -> Iterator[tuple[str, Gap]]:
    noun = _QUANTITIES[quantity]
    if len(a) != len(b):
        text = f"The baseline's {noun} are {len(a)} tensors, and the candidate's {len(b)}."
        yield "count", Gap(math.inf, 0, text)
        return
    a, b = _aligned(a, b)
    distance = _distance(a, b)
    if quantity == "outputs":
        floor = _OUTPUT_FLOOR if device == "cpu" else _ACCELERATOR_OUTPUT_FLOOR
        yield "distance", Gap(distance, floor, f"The outputs differ by {_percent(distance)}.")
        return
    ours, theirs = _norm(a), _norm(b)
    yield "size", Gap(_log_ratio(ours, theirs), _SIZE_FLOOR, _size_text(noun, ours, theirs))
    yield "distance", Gap(distance, _DISTANCE_FLOOR, f"The {noun} differ by {_percent(distance)}.")
    least = _NOTABLE_SHARE * max(ours, theirs)
    pairs = [(x, y) for x, y in zip(a, b, strict=True) if max(x[1], y[1]) > least]
    if pairs:
        x, y = max(pairs, key=lambda pair: _log_ratio(pair[0][1], pair[1][1]))
        text = _size_text(f"{noun} of {x[0]}", x[1], y[1])
        yield "tensor", Gap(_log_ratio(x[1], y[1]), _TENSOR_FLOOR, text)


def _aligned(a: list[Any], b: list[Any]) -> tuple[list[Any], list[Any]]:
    """By name where both have the same names, since frameworks may list them in another order."""
    if sorted(each[0] for each in a) != sorted(each[0] for each in b):
        return a, b
    return sorted(a, key=lambda each: each[0]), sorted(b, key=lambda each: each[0])


def _norm(tensors: list[Any]) -> float:
    return math.hypot(*(norm for _, norm, _ in tensors))


def _distance(a: list[Any], b: list[Any]) -> float:
    """Relative L2 distance, as far as the norms and the sketches show it."""
    pairs = list(zip(a, b, strict=True))
    by_norm = math.hypot(*(x[1] - y[1] for x, y in pairs))
    by_sketch = math.hypot(*(_sketch_distance(x[2], y[2]) for x, y in pairs))
    # Values of one sign make a sketch larger than the norm; values that cancel make it smaller.
    sketches = [math.hypot(*(math.hypot(*each[2]) for each in side)) for side in (a, b)]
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
    return f"{share:.0%}" if share >= 0.1 else f"{share:.1%}"
