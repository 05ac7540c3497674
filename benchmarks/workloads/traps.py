"""Workloads on which timing two sides on one core is less precise, blind or biased."""

import os
import time
from collections.abc import Callable


def python_bound() -> Callable[[], None]:
    """Work in Python and the dispatcher. WAIT=0.002 adds a sleep, which CPU time cannot see."""
    import torch
    from torch import nn

    torch.set_num_threads(1)
    torch.manual_seed(0)
    model = nn.Sequential(
        *[m for _ in range(12) for m in (nn.Linear(32, 32), nn.LayerNorm(32), nn.GELU())]
    )
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-9, foreach=False)
    inputs, wait = torch.randn(8, 32), float(os.environ.get("WAIT", 0))

    def step() -> None:
        optimizer.zero_grad()
        model(inputs).square().mean().backward()
        optimizer.step()
        if wait:
            time.sleep(wait)

    return step


def cache_bound() -> Callable[[], None]:
    """Stream 200 MB through a buffer of MB megabytes, whose cost a shared core can exaggerate."""
    import torch

    torch.set_num_threads(1)
    size = float(os.environ.get("MB", 1))
    buffer = torch.randn(int(size * 2**18))

    def step() -> None:
        for _ in range(int(200 / size)):
            buffer.mul_(1.0)

    return step
