"""Built-in models written again in plain JAX, with PyTorch's names for their parameters."""

from __future__ import annotations

from typing import Any


def lacking(case: Any) -> None:
    raise NotImplementedError(
        "JAX has twins only of resnet18, resnet50 and gpt_mini, for training and inference. "
        "Name a port of your own with --candidate-workload."
    )
