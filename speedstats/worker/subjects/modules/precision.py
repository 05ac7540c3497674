"""Running a module in another floating-point type."""

from __future__ import annotations

from typing import Any, Callable

from .tensors import is_tensor, map_tensors

_AUTOCAST = {"amp_fp16": "float16", "amp_bf16": "bfloat16"}


def stored_type(framework: Any, dtype: str) -> Any:
    """Return the type to cast weights and inputs to, or None to leave them as they are."""
    return getattr(framework, dtype) if dtype in _AUTOCAST.values() else None


def cast(value: Any, kind: Any) -> Any:
    return map_tensors(value, lambda each: each.to(kind) if each.is_floating_point() else each)


def autocast(framework: Any, module: Any, device: str, dtype: str) -> Any:
    if dtype not in _AUTOCAST:
        return module
    kind = getattr(framework, _AUTOCAST[dtype])

    def run(*args: Any, **kwargs: Any) -> Any:
        with framework.autocast(device, dtype=kind):
            return module(*args, **kwargs)

    return run


def in_float32(
    framework: Any, loss: Callable[[Any], Any], device: str | None = None
) -> Callable[[Any], Any]:
    """Run the loss in float32, since it holds targets that no cast of the module reaches."""

    def widened(outputs: Any) -> Any:
        # A class of outputs would lose its attributes on the way.
        is_plain = is_tensor(outputs) or type(outputs) in (tuple, list, dict)
        if not is_plain:
            return loss(outputs)
        outputs = cast(outputs, framework.float32)
        return loss(map_tensors(outputs, lambda each: each.to(device)) if device else outputs)

    return widened
