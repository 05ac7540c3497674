"""The same-work check of a plain callable, which compares only what its first step returns.

The sides do not share their inputs, so a difference counts only if each side gives its own outputs
again in a second process.
"""

import math
from collections.abc import Mapping, Sequence

from speedstats.measure.same_work import SameWorkResult
from speedstats.results.records import SameWork
from speedstats.worker.protocol import MASKED_BELOW, Output

Outputs = Mapping[str, Sequence[Output]]
"""This is by role."""
_FULL_PRECISION, _ACCELERATOR, _HALF_PRECISION = 1e-3, 1e-2, 5e-2
_NEAR_ZERO = 1e-5
NOTHING_TO_COMPARE = "the step returns no tensor, array or number."
ONE_HAS_INPUTS = SameWorkResult(
    "unchecked", ("only one side returns its inputs. Return (function, inputs) from the other.",)
)


def check(
    outputs: Outputs, earlier: Outputs | None, device: str, *, is_one_framework: bool
) -> SameWorkResult:
    """`earlier` is from a trial in which the sides' outputs differed."""
    baseline, candidate = outputs["baseline"], outputs["candidate"]
    if not (baseline or candidate):
        return _result("unchecked", NOTHING_TO_COMPARE)
    if not (difference := _difference(baseline, candidate, device)):
        return SameWorkResult("checked", is_advisory=True)
    if not is_one_framework:
        return _result(
            "unchecked",
            "the outputs differ, as two frameworks' random inputs do. "
            "To give both the same inputs, return (function, inputs).",
        )
    if earlier is None:
        note = "the outputs differ, and one trial cannot show whether they are random."
        return SameWorkResult("unchecked", (note,), is_advisory=True, doubtful_outputs=outputs)
    if any(_difference(earlier[role], outputs[role], device) for role in outputs):
        return _result("unchecked", "the outputs change from one process to the next.")
    return _result("differs", difference)


def _result(state: SameWork, note: str) -> SameWorkResult:
    return SameWorkResult(state, (note,), is_advisory=True)


def _difference(first: Sequence[Output], second: Sequence[Output], device: str) -> str:
    """Describe the first difference, or return an empty string. An added output is allowed."""
    theirs = {each.name: each for each in second}
    pairs = [(each, theirs[each.name]) for each in first if each.name in theirs]
    if not pairs and len(first) != len(second):
        return f"The baseline returns {len(first)} values, and the candidate {len(second)}."
    if len(second) < len(first) and (lost := [a.name for a in first if a.name not in theirs]):
        return f"Only the baseline returns {lost[0]}."
    for a, b in pairs or zip(first, second, strict=True):
        if a.shape != b.shape:
            return (
                f"The shape of {a.name} is {a.shape} in the baseline, and {b.shape} in the other."
            )
        if text := _value_difference(a, b, device):
            return text
    return ""


def _value_difference(a: Output, b: Output, device: str) -> str:
    if [each is None for each in a.values] != [each is None for each in b.values]:
        return f"Only one side has NaN or infinity in {a.name}."
    x, y = ([each or 0 for each in own.values] for own in (a, b))
    if a.is_exact and b.is_exact:
        count = sum(p != q for p, q in zip(x, y, strict=True))
        return f"Of {len(x)} whole numbers in {a.name}, {count} differ." if count else ""
    limit = _FULL_PRECISION if device == "cpu" else _ACCELERATOR
    limit = _HALF_PRECISION if "16" in a.dtype + b.dtype else limit
    unmasked = [(p, q) for p, q in zip(x, y, strict=True) if not p == q < MASKED_BELOW]
    sizes = (math.hypot(*side) for side in zip(*unmasked, strict=True))
    distance, size = math.dist(x, y), max(sizes, default=0)
    if distance <= limit * size + _NEAR_ZERO * math.sqrt(len(x)):
        return ""
    return f"The values of {a.name} differ by {distance / size:.1%}."
