"""What the twins share: their parameters' first values and layouts, and their loss."""

from __future__ import annotations

from typing import Any, Dict

import jax
import jax.numpy as jnp
import numpy

Arrays = Dict[str, Any]


class Twin:
    """Its arrays are NumPy's, since making one of JAX's would start the runtime too early."""

    def __init__(self) -> None:
        self.parameters: Arrays = {}
        self.buffers: Arrays = {}
        self.axes: dict[str, tuple[int, ...]] = {}
        # Every rank must start from the same weights.
        self._random = numpy.random.default_rng(0)

    def add_random(self, name: str, shape: tuple[int, ...], deviation: float) -> None:
        self.parameters[name] = deviation * self._random.standard_normal(shape, "float32")

    def add_linear(self, name: str, inputs: int, outputs: int, *, bias: bool = True) -> None:
        self.add_random(f"{name}.weight", (inputs, outputs), (3 * inputs) ** -0.5)
        self.axes[f"{name}.weight"] = (1, 0)
        if bias:
            self.parameters[f"{name}.bias"] = numpy.zeros(outputs, "float32")

    def add_norm(self, name: str, width: int) -> None:
        self.parameters[f"{name}.weight"] = numpy.ones(width, "float32")
        self.parameters[f"{name}.bias"] = numpy.zeros(width, "float32")


def linear(parameters: Arrays, name: str, x: Any) -> Any:
    product = x @ parameters[f"{name}.weight"]
    return product + parameters[f"{name}.bias"] if f"{name}.bias" in parameters else product


def normalised(parameters: Arrays, name: str, x: Any, mean: Any, variance: Any) -> Any:
    scaled = (x - mean) * jax.lax.rsqrt(variance + 1e-5)
    return scaled * parameters[f"{name}.weight"] + parameters[f"{name}.bias"]


def cross_entropy(labels: Any, logits: Any) -> Any:
    scores = jax.nn.log_softmax(logits.reshape(len(labels), -1))
    return -jnp.take_along_axis(scores, labels[:, None], axis=1).mean()
