"""The task that the image models share."""

from __future__ import annotations

from typing import Any

import torch
from torch import nn

CLASSES = 1000


def classifying(module: Any, case: Any) -> tuple[Any, Any, Any]:
    images = torch.randn(*case.input_shape)
    labels = torch.randint(0, CLASSES, (case.batch_size,)).to(case.device)
    cross_entropy = nn.CrossEntropyLoss()
    return module, images, lambda logits: cross_entropy(logits, labels)
