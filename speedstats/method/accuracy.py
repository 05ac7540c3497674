"""The accuracy check: whether a side is further from a float64 run than its dtype explains."""

from collections.abc import Mapping
from dataclasses import dataclass

_SENSITIVITY_MARGIN = 4
_MAX_LIMIT = 0.5
"""A limit above this would pass almost anything, so the quantity is left unchecked."""


@dataclass(frozen=True)
class Precision:
    rounding: float
    """Weights are perturbed by this much, a few rounding errors, to measure sensitivity."""
    outputs: float
    gradients: float
    """This limit is wider: one activation that rounds across zero changes a whole gradient."""


_FLOAT32, _FLOAT16 = Precision(1e-6, 1e-4, 0.02), Precision(1e-3, 0.01, 0.1)
_BFLOAT16 = Precision(2**-8, 0.05, 0.25)
_BY_DTYPE = {"float16": _FLOAT16, "amp_fp16": _FLOAT16}
_BY_DTYPE |= {"bfloat16": _BFLOAT16, "amp_bf16": _BFLOAT16}


@dataclass(frozen=True)
class Assessment:
    error: float | None
    """This is the largest relative error among the quantities that could be checked."""
    faults: tuple[str, ...]
    unchecked: tuple[str, ...]


def precision_of(dtype: str, device: str) -> Precision:
    # An accelerator may compute float32 in TF32, which has a 10-bit mantissa like float16.
    return _BY_DTYPE.get(dtype, _FLOAT32 if device == "cpu" else _FLOAT16)


def assess(found: Mapping[str, Mapping[str, float | None]], precision: Precision) -> Assessment:
    """Check each quantity's `error` and `sensitivity`, which are None if they are not finite."""
    errors, faults, unchecked = [], [], []
    for quantity, measures in found.items():
        error, sensitivity = measures["error"], measures["sensitivity"]
        limit = max(getattr(precision, quantity), _SENSITIVITY_MARGIN * (sensitivity or 0))
        if error is None and sensitivity is not None:
            faults.append(f"Inaccurate {quantity}: NaN or infinity, where float64 has none.")
        elif error is None or sensitivity is None or limit > _MAX_LIMIT:
            unchecked.append(quantity)
        elif error > limit:
            faults.append(f"Inaccurate {quantity}: {error:.2g} from float64, over {limit:.2g}.")
        else:
            errors.append(error)
    return Assessment(max(errors, default=None), tuple(faults), tuple(unchecked))
