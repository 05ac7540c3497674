"""MobileNetV2 (Sandler et al., 2018)."""

from __future__ import annotations

from typing import Any

import torch
from torch import nn

from .images import CLASSES, classifying

# Table 2 of the paper: expansion, channels, blocks, and the first block's stride.
_STAGES = (
    (1, 16, 1, 1),
    (6, 24, 2, 2),
    (6, 32, 3, 2),
    (6, 64, 4, 2),
    (6, 96, 3, 1),
    (6, 160, 3, 2),
    (6, 320, 1, 1),
)


def _normalised(inputs: int, outputs: int, size: int, stride: int = 1, groups: int = 1) -> Any:
    layer = nn.Conv2d(inputs, outputs, size, stride, size // 2, groups=groups, bias=False)
    nn.init.kaiming_normal_(layer.weight)
    return layer, nn.BatchNorm2d(outputs)


class InvertedResidual(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int, expansion: int) -> None:
        super().__init__()
        wide = inputs * expansion
        widen = [*_normalised(inputs, wide, 1), nn.ReLU6()] if expansion > 1 else []
        depthwise = [*_normalised(wide, wide, 3, stride, groups=wide), nn.ReLU6()]
        self.layers = nn.Sequential(*widen, *depthwise, *_normalised(wide, outputs, 1))
        self.has_shortcut = stride == 1 and inputs == outputs

    def forward(self, x: Any) -> Any:
        return self.layers(x) + x if self.has_shortcut else self.layers(x)


class MobileNetV2(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        layers, width = [*_normalised(3, 32, 3, 2), nn.ReLU6()], 32
        for expansion, outputs, blocks, stride in _STAGES:
            for number in range(blocks):
                layers.append(InvertedResidual(width, outputs, 1 if number else stride, expansion))
                width = outputs
        layers += [*_normalised(width, 1280, 1), nn.ReLU6(), nn.AdaptiveAvgPool2d((1, 1))]
        self.features = nn.Sequential(*layers)
        self.classifier = nn.Sequential(nn.Dropout(0.2), nn.Linear(1280, CLASSES))

    def forward(self, x: Any) -> Any:
        return self.classifier(torch.flatten(self.features(x), 1))


def mobilenet_v2(case: Any) -> tuple[Any, Any, Any]:
    return classifying(MobileNetV2(), case)
