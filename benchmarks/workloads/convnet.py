"""The yardstick: one SGD step of a small conv net, 40 to 150 ms on one core.

SLOWDOWN=0.05 adds 5% of CPU time by spinning; EVERY=8 puts all of that in one step of eight.
LAYERS=2 adds two real layers, about 8%. THREADS=2 uses two threads.
"""

import os
import time
from collections.abc import Callable


def workload() -> Callable[[], None]:
    import torch
    from torch import nn

    torch.set_num_threads(int(os.environ.get("THREADS", 1)))
    torch.manual_seed(0)
    layers = [nn.Conv2d(3, 64, 7, 2, 3), nn.MaxPool2d(3, 2, 1)]
    width, longer = 64, (3, 5)[: int(os.environ.get("LAYERS", 0))]
    stages = [(64, 1), (64, 1), (128, 2), (128, 1), (256, 2), (256, 1), (512, 2), (512, 1)]
    for index, (out, stride) in enumerate(stages):
        layers += [nn.Conv2d(width, out, 3, stride, 1, bias=False), nn.BatchNorm2d(out), nn.ReLU()]
        for _ in range(2 if index in longer else 1):
            layers += [nn.Conv2d(out, out, 3, 1, 1, bias=False), nn.BatchNorm2d(out), nn.ReLU()]
        width = out
    model = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(512, 10))
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-4, momentum=0.9)
    images, labels = torch.randn(2, 3, 64, 64), torch.randint(0, 10, (2,))
    slowdown, every = float(os.environ.get("SLOWDOWN", 0)), int(os.environ.get("EVERY", 1))
    count, owed = 0, 0.0

    def step() -> None:
        nonlocal count, owed
        start = time.thread_time()
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(images), labels).backward()
        optimizer.step()
        count += 1
        owed += (time.thread_time() - start) * slowdown
        if count % every == 0:
            until, owed = time.thread_time() + owed, 0.0
            while time.thread_time() < until:
                pass

    return step
