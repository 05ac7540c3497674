"""The workload of `speedstats doctor --device`. Its candidate has a fault for each check."""

from __future__ import annotations

from typing import Any, Callable

import torch

_PRODUCTS = 10
_PLANTED_PRODUCTS = 15
_TOO_MANY_BYTES = 2**46


def planted(case: Any) -> Callable[[], None]:
    check, is_candidate = case.check, case.get("is_candidate", False)
    size = 256 if case.device == "cpu" else 2048
    matrix = torch.randn(size, size, device=case.device)
    products = _PLANTED_PRODUCTS if is_candidate and check == "slowdown" else _PRODUCTS

    def step() -> None:
        for _ in range(products):
            product = matrix @ matrix
        if check == "asynchronous" and not is_candidate:
            product[0, 0].item()  # Only the baseline waits for its own work.
        if check == "memory" and is_candidate:
            torch.empty(_TOO_MANY_BYTES, dtype=torch.uint8, device=case.device)

    return step
