"""The framework's DataLoader, cropping, flipping and normalising images that are held in memory."""

from __future__ import annotations

import multiprocessing
import random
from typing import Any, Callable

import torch
from torch.utils.data import DataLoader, Dataset

BATCHES = 16
_STORED_IMAGES = 32
_MARGIN = 32


class Crops(Dataset):
    def __init__(self, count: int, height: int, width: int) -> None:
        import numpy

        shape = (_STORED_IMAGES, 3, height + _MARGIN, width + _MARGIN)
        self.stored = numpy.random.randint(0, 256, shape, dtype=numpy.uint8)
        self.count, self.height, self.width = count, height, width

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: int) -> tuple[Any, int]:
        top, left = random.randrange(_MARGIN), random.randrange(_MARGIN)
        crop = self.stored[index % _STORED_IMAGES, :, top:, left:][:, : self.height, : self.width]
        image = torch.tensor(crop[:, :, :: random.choice((1, -1))].copy())
        return (image.float() / 255 - 0.45) / 0.225, index


def image_loader(case: Any) -> Callable[[], None]:
    """A step is a whole epoch, so that no batch is fetched ahead while nothing is timed."""
    crops = Crops(BATCHES * case.batch_size, *case.input_shape[2:])
    options = {
        "persistent_workers": True,
        "multiprocessing_context": multiprocessing.get_context("fork"),
    }
    loader = DataLoader(
        crops, case.batch_size, True, num_workers=case.workers, **(options if case.workers else {})
    )

    def epoch() -> None:
        for images, _ in loader:
            images.to(case.device)

    return epoch
