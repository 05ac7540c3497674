"""The twin of `gpt_mini` in `models/attention.py`. Attention is written out, as it is there."""

from __future__ import annotations

import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy

from .base import Arrays, Twin, cross_entropy, linear, normalised

_VOCABULARY = 8192
_HEAD_WIDTH = 64


class LanguageModel(Twin):
    def __init__(self, length: int, width: int = 256, depth: int = 4) -> None:
        super().__init__()
        self._blocks = [f"blocks.{number}" for number in range(depth)]
        self.add_random("positions", (1, length, width), 0.02)
        self.add_random("embed.weight", (_VOCABULARY, width), 1)
        for block in self._blocks:
            self.add_norm(f"{block}.attention_norm", width)
            self.add_norm(f"{block}.feed_norm", width)
            self.add_linear(f"{block}.project_in", width, 3 * width)
            self.add_linear(f"{block}.project_out", width, width)
            self.add_linear(f"{block}.feed.0", width, 4 * width)
            self.add_linear(f"{block}.feed.2", 4 * width, width)
        self.add_norm("norm", width)
        self.add_linear("head", width, _VOCABULARY, bias=False)
        self.buffers["mask"] = numpy.triu(numpy.ones((1, 1, length, length), "float32"), 1) * -1e4

    def __call__(
        self, parameters: Arrays, buffers: Arrays, tokens: Any, is_training: bool
    ) -> tuple[Any, Arrays]:
        x = parameters["embed.weight"][tokens] + parameters["positions"]
        for block in self._blocks:
            x = x + _attend(parameters, block, x, buffers["mask"])
            hidden = linear(
                parameters, f"{block}.feed.0", _norm(parameters, f"{block}.feed_norm", x)
            )
            x = x + linear(parameters, f"{block}.feed.2", jax.nn.gelu(hidden, approximate=False))
        return linear(parameters, "head", _norm(parameters, "norm", x)), buffers


def _attend(parameters: Arrays, block: str, x: Any, mask: Any) -> Any:
    batch, length, width = x.shape
    normal = _norm(parameters, f"{block}.attention_norm", x)
    queries, keys, values = (
        part.reshape(batch, length, -1, _HEAD_WIDTH).swapaxes(1, 2)
        for part in jnp.split(linear(parameters, f"{block}.project_in", normal), 3, axis=2)
    )
    weights = jax.nn.softmax(queries @ keys.swapaxes(2, 3) * _HEAD_WIDTH**-0.5 + mask)
    mixed = (weights @ values).swapaxes(1, 2).reshape(batch, length, width)
    return linear(parameters, f"{block}.project_out", mixed)


def _norm(parameters: Arrays, name: str, x: Any) -> Any:
    return normalised(parameters, name, x, x.mean(-1, keepdims=True), x.var(-1, keepdims=True))


def gpt_mini(case: Any) -> tuple[Any, Any, Any]:
    batch, length = case.input_shape
    tokens = numpy.random.randint(0, _VOCABULARY, (batch, length), "int32")
    following = numpy.random.randint(0, _VOCABULARY, batch * length, "int32")
    return LanguageModel(length), tokens, functools.partial(cross_entropy, following)
