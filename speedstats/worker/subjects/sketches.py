"""What every subject's observed step has in common: its settings, and how tensors are reduced."""

from __future__ import annotations

import math
from typing import Any

from ..protocol import MASKED_BELOW, Sketch

MOMENTUM = 0.9
# At an ordinary rate one repeated batch is learnt within steps, and the work changes with it.
# The update's arithmetic is the same at any rate.
TIMED_LEARNING_RATE = 1e-9
LEARNING_RATE = 0.1
"""This is large, so that the update stands well clear of the weights' rounding."""
_JITTER, _HALF_PRECISION_JITTER = 1e-5, 2**-7
_SKETCH_SIZE = 127
"""This is a prime, so that it shares no period with a tensor's rows or channels."""


def jitter_for(*dtypes: str) -> float:
    """Return the share by which a few roundings move a value that is held in those types."""
    return _HALF_PRECISION_JITTER if any(each.endswith("16") for each in dtypes) else _JITTER


def unmasked(vector: Any) -> Any:
    """Replace masked scores by zero. They are not errors, and would outweigh all the others."""
    vector[vector < MASKED_BELOW] = 0
    return vector


def sketch(name: str, vector: Any) -> Sketch:
    """Reduce a tensor to its norm and to the sums of every 127th value."""
    whole = len(vector) // _SKETCH_SIZE * _SKETCH_SIZE
    sums = vector[whole:].tolist()
    squares = sum(value * value for value in sums)
    if whole:
        rows = vector[:whole].reshape(-1, _SKETCH_SIZE)
        sums = [a + b for a, b in zip(rows.sum(0).tolist(), sums + [0.0] * _SKETCH_SIZE)]
        squares += sum((rows * rows).sum(0).tolist())
    return Sketch(name, math.sqrt(squares), sums) if math.isfinite(squares) else Sketch(name, None)
