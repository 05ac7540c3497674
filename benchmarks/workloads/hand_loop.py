"""Timing loops as a careful user of JAX or ONNX Runtime would write them, without speedstats.

Usage: python hand_loop.py jax TWIN MODE SHAPE, or python hand_loop.py onnxruntime FILE
For each line that it reads, it runs that many steps, and prints the seconds that one took.
"""

import functools
import importlib
import os
import sys
import time
import types
from collections.abc import Callable
from typing import Any

import numpy


def in_jax(twin: str, mode: str, shape: str) -> Callable[[], object]:
    import jax

    module, name = twin.rsplit(".", 1)
    size = tuple(map(int, shape.split("x")))
    case = types.SimpleNamespace(input_shape=size)
    model, batch, loss = getattr(importlib.import_module(f"models.{module}"), name)(case)
    weights, statistics, batch = jax.device_put((model.parameters, model.buffers, batch))
    if mode == "inference":
        forward = jax.jit(lambda *arrays: model(*arrays, False)[0])
        return lambda: forward(weights, statistics, batch).block_until_ready()

    @functools.partial(jax.jit, donate_argnums=(0, 1, 2))
    def train(weights: Any, statistics: Any, velocity: Any, batch: Any) -> Any:
        def objective(weights: Any) -> Any:
            logits, new = model(weights, statistics, batch, True)
            return loss(logits), new

        gradients, statistics = jax.grad(objective, has_aux=True)(weights)
        velocity = jax.tree.map(lambda v, g: 0.9 * v + g, velocity, gradients)
        return jax.tree.map(lambda w, v: w - 1e-9 * v, weights, velocity), statistics, velocity

    state = weights, statistics, jax.tree.map(jax.numpy.zeros_like, weights)

    def step() -> None:
        nonlocal state
        state = jax.block_until_ready(train(*state, batch))

    return step


def in_onnxruntime(file: str) -> Callable[[], object]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(file, options, ["CPUExecutionProvider"])
    (only,) = session.get_inputs()
    random = numpy.random.default_rng(0)
    tokens, image = random.integers(0, 8192, only.shape), random.normal(size=only.shape)
    feed = {only.name: tokens if "int" in only.type else image.astype("float32")}
    return lambda: session.run(None, feed)


def main(framework: str, *arguments: str) -> None:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    step = in_jax(*arguments) if framework == "jax" else in_onnxruntime(*arguments)
    for line in sys.stdin:
        started = time.perf_counter()
        for _ in range(int(line)):
            step()
        print((time.perf_counter() - started) / int(line), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
