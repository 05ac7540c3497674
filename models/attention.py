"""A vision transformer of DeiT-Tiny's size, and a small GPT-style language model.

Attention is written out, since OneFlow has no `nn.MultiheadAttention`.
"""

from __future__ import annotations

from typing import Any

import torch
from torch import nn

from .images import CLASSES, classifying

PATCH = 16
VOCABULARY = 8192
_HEAD_WIDTH = 64


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.attention_norm, self.feed_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.project_in, self.project_out = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.feed = nn.Sequential(
            nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )

    def forward(self, x: Any, mask: Any = None) -> Any:
        batch, length, width = x.shape
        queries, keys, values = (
            part.reshape(batch, length, -1, _HEAD_WIDTH).transpose(1, 2)
            for part in self.project_in(self.attention_norm(x)).chunk(3, dim=2)
        )
        scores = torch.matmul(queries, keys.transpose(2, 3)) * _HEAD_WIDTH**-0.5
        weights = torch.softmax(scores if mask is None else scores + mask, dim=3)
        mixed = torch.matmul(weights, values).transpose(1, 2).reshape(batch, length, width)
        x = x + self.project_out(mixed)
        return x + self.feed(self.feed_norm(x))


class VisionTransformer(nn.Module):
    def __init__(self, patches: int, width: int = 192, depth: int = 12) -> None:
        super().__init__()
        self.embed = nn.Conv2d(3, width, PATCH, PATCH)
        self.positions = nn.Parameter(0.02 * torch.randn(1, patches, width))
        self.blocks = nn.Sequential(*(Block(width) for _ in range(depth)))
        self.norm, self.head = nn.LayerNorm(width), nn.Linear(width, CLASSES)

    def forward(self, images: Any) -> Any:
        x = self.embed(images).flatten(2).transpose(1, 2) + self.positions
        return self.head(self.norm(self.blocks(x)).mean(dim=1))


class LanguageModel(nn.Module):
    def __init__(self, length: int, width: int = 256, depth: int = 4) -> None:
        super().__init__()
        self.embed = nn.Embedding(VOCABULARY, width)
        self.positions = nn.Parameter(0.02 * torch.randn(1, length, width))
        self.register_buffer("mask", torch.triu(torch.ones(1, 1, length, length), 1) * -1e4)
        self.blocks = nn.ModuleList([Block(width) for _ in range(depth)])
        self.norm, self.head = nn.LayerNorm(width), nn.Linear(width, VOCABULARY, bias=False)

    def forward(self, tokens: Any) -> Any:
        x = self.embed(tokens) + self.positions
        for block in self.blocks:
            x = block(x, self.mask)
        return self.head(self.norm(x))


def vit_tiny(case: Any) -> tuple[Any, Any, Any]:
    height, width = case.input_shape[2:]
    return classifying(VisionTransformer((height // PATCH) * (width // PATCH)), case)


def gpt_mini(case: Any) -> tuple[Any, Any, Any]:
    batch, length = case.input_shape
    tokens = torch.randint(0, VOCABULARY, (batch, length))
    following = torch.randint(0, VOCABULARY, (batch * length,)).to(case.device)
    cross_entropy = nn.CrossEntropyLoss()
    return (
        LanguageModel(length),
        tokens,
        lambda logits: cross_entropy(logits.reshape(-1, VOCABULARY), following),
    )
