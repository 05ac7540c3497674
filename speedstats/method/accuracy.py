"""Whether a side's distance from float64 is more than its dtype explains."""

from collections.abc import Mapping
from dataclasses import dataclass

_SENSITIVITY_MARGIN = 4
_WIDEST_LIMIT = 0.5
"""A limit above this would pass almost anything, so the quantity is left unchecked."""


@dataclass(frozen=True)
class Precision:
    rounding: float
    """A few of the type's roundings, by which weights are moved to see what that does."""
    outputs: float
    gradients: float
    """Wider, since one activation that rounds across zero changes a whole gradient."""


_FULL, _HALF = Precision(1e-6, 1e-4, 0.02), Precision(1e-3, 0.01, 0.1)
_BRAIN = Precision(2**-8, 0.05, 0.25)
_BY_DTYPE = {"float16": _HALF, "amp_fp16": _HALF, "bfloat16": _BRAIN, "amp_bf16": _BRAIN}


@dataclass(frozen=True)
class Assessment:
    error: float | None
    """The largest relative error among the quantities that could be checked."""
    faults: tuple[str, ...]
    unchecked: tuple[str, ...]


def precision_of(dtype: str, device: str) -> Precision:
    # An accelerator may compute float32 in TF32, which has float16's ten bits.
    return _BY_DTYPE.get(dtype, _FULL if device == "cpu" else _HALF)


def assess(found: Mapping[str, Mapping[str, float | None]], precision: Precision) -> Assessment:
    """`found` has each quantity's `error` and `sensitivity`, which are None if not finite."""
    errors, faults, unchecked = [], [], []
    for quantity, measures in found.items():
        error, sensitivity = measures["error"], measures["sensitivity"]
        limit = max(getattr(precision, quantity), _SENSITIVITY_MARGIN * (sensitivity or 0))
        if error is None and sensitivity is not None:
            faults.append(f"Inaccurate {quantity}: NaN or infinity, where float64 has none.")
        elif error is None or sensitivity is None or limit > _WIDEST_LIMIT:
            unchecked.append(quantity)
        elif error > limit:
            faults.append(f"Inaccurate {quantity}: {error:.2g} from float64, over {limit:.2g}.")
        else:
            errors.append(error)
    return Assessment(max(errors, default=None), tuple(faults), tuple(unchecked))
