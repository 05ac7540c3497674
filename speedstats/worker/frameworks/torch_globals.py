"""PyTorch's process-wide settings, which one case may change and the next must not inherit."""

from __future__ import annotations

import contextlib
import functools
import operator
from typing import Any, Callable

_FUNCTIONS = (
    ("get_num_threads", "set_num_threads"),
    ("get_default_dtype", "set_default_dtype"),
    ("is_grad_enabled", "set_grad_enabled"),
    ("are_deterministic_algorithms_enabled", "use_deterministic_algorithms"),
    ("get_float32_matmul_precision", "set_float32_matmul_precision"),
)
# The older settings of TF32 come first, since setting one of them also sets the newer ones.
_ATTRIBUTES = (
    "cudnn.benchmark",
    "cudnn.deterministic",
    "cudnn.enabled",
    "cudnn.allow_tf32",
    "fp32_precision",
    "cudnn.fp32_precision",
    "cudnn.conv.fp32_precision",
    "cudnn.rnn.fp32_precision",
    "cuda.matmul.fp32_precision",
    "mkldnn.matmul.fp32_precision",
)


def saved(torch: Any) -> Callable[[], None]:
    """Return a function that puts the settings back. Those that this release lacks are skipped."""
    settings = [
        (getattr(torch, get), getattr(torch, put)) for get, put in _FUNCTIONS if hasattr(torch, get)
    ]
    for path in _ATTRIBUTES:
        with contextlib.suppress(AttributeError):
            owner, _, name = f"backends.{path}".rpartition(".")
            place = operator.attrgetter(owner)(torch), name
            settings.append(
                (functools.partial(getattr, *place), functools.partial(setattr, *place))
            )
    device = functools.partial(_default_device, torch)
    values = [(get, put, _read(get)) for get, put in settings]
    default_device = device()

    def restore() -> None:
        for get, put, value in values:
            if value is not None and _read(get) != value:
                put(value)
        if device() != default_device:
            # Even the CPU as a default device would add a hook to every operator.
            torch.set_default_device(None if default_device == "cpu" else default_device)

    return restore


def turn_off_tf32(torch: Any) -> None:
    """Setting what is off already would make PyTorch compile a user's function again."""
    matmul = torch.backends.cuda.matmul
    if getattr(matmul, "fp32_precision", None) == "tf32" or _read(lambda: matmul.allow_tf32):
        getattr(torch, "set_float32_matmul_precision", str)("highest")
        matmul.allow_tf32 = False
    torch.backends.cudnn.allow_tf32 = False


def _read(get: Callable[[], Any]) -> Any:
    """PyTorch refuses to give an older setting of TF32 once a newer one contradicts it."""
    with contextlib.suppress(AttributeError, RuntimeError):
        return get()
    return None


def _default_device(torch: Any) -> str:
    return str(torch.get_default_device()) if hasattr(torch, "get_default_device") else "cpu"
