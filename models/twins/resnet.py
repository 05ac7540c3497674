"""The twins of `models/resnet.py`. Images are NHWC and kernels HWIO, as is usual in JAX."""

from __future__ import annotations

import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy

from .base import Arrays, Twin, cross_entropy, linear, normalised

_CLASSES = 1000
_MOMENTUM = 0.1


class ResNet(Twin):
    def __init__(self, sizes: tuple[int, ...], expansion: int, depths: tuple[int, ...]) -> None:
        """`sizes` are those of a block's kernels. The first 3×3 one has the stride."""
        super().__init__()
        self.axes["inputs"] = (0, 2, 3, 1)
        self._sizes, self._strides = sizes, {}
        self._add_unit("conv1", "bn1", 7, 3, 64)
        channels = 64
        for stage, depth in enumerate(depths):
            for number in range(depth):
                block, width = f"layer{stage + 1}.{number}", 64 << stage
                self._strides[block] = 2 if stage and not number else 1
                widths = [channels, *[width] * (len(sizes) - 1), width * expansion]
                for n, size in enumerate(sizes, 1):
                    self._add_unit(
                        f"{block}.conv{n}", f"{block}.bn{n}", size, *widths[n - 1 : n + 1]
                    )
                if self._strides[block] > 1 or channels != widths[-1]:
                    shortcut = f"{block}.downsample"
                    self._add_unit(f"{shortcut}.0", f"{shortcut}.1", 1, channels, widths[-1])
                channels = widths[-1]
        self.add_linear("fc", channels, _CLASSES)

    def __call__(
        self, parameters: Arrays, buffers: Arrays, images: Any, is_training: bool
    ) -> tuple[Any, Arrays]:
        buffers = dict(buffers)

        def unit(convolution: str, norm: str, x: Any, stride: int) -> Any:
            x = _convolve(parameters[f"{convolution}.weight"], x, stride)
            return _batch_norm(parameters, buffers, norm, x, is_training)

        x = _max_pool(jax.nn.relu(unit("conv1", "bn1", images, 2)))
        for block, stride in self._strides.items():
            shortcut = x
            if f"{block}.downsample.0.weight" in parameters:
                shortcut = unit(f"{block}.downsample.0", f"{block}.downsample.1", x, stride)
            for n in range(1, len(self._sizes) + 1):
                own_stride = stride if n == self._sizes.index(3) + 1 else 1
                x = unit(f"{block}.conv{n}", f"{block}.bn{n}", x, own_stride)
                x = jax.nn.relu(x + shortcut if n == len(self._sizes) else x)
        return linear(parameters, "fc", x.mean((1, 2))), buffers

    def _add_unit(self, convolution: str, norm: str, size: int, inputs: int, outputs: int) -> None:
        kernel = f"{convolution}.weight"
        self.add_random(kernel, (size, size, inputs, outputs), (2 / (size * size * outputs)) ** 0.5)
        self.axes[kernel] = (2, 3, 1, 0)
        self.add_norm(norm, outputs)
        self.buffers[f"{norm}.running_mean"] = numpy.zeros(outputs, "float32")
        self.buffers[f"{norm}.running_var"] = numpy.ones(outputs, "float32")


def _convolve(kernel: Any, x: Any, stride: int) -> Any:
    # With a stride, the padding SAME would not be PyTorch's, which is equal on both sides.
    padding = [(len(kernel) // 2,) * 2] * 2
    return jax.lax.conv_general_dilated(
        x, kernel, (stride, stride), padding, dimension_numbers=("NHWC", "HWIO", "NHWC")
    )


def _batch_norm(parameters: Arrays, buffers: Arrays, name: str, x: Any, is_training: bool) -> Any:
    """In training this updates `buffers`."""
    keys = f"{name}.running_mean", f"{name}.running_var"
    if not is_training:
        return normalised(parameters, name, x, *(buffers[key] for key in keys))
    mean, variance, count = x.mean((0, 1, 2)), x.var((0, 1, 2)), x.size // x.shape[-1]
    for key, value in zip(keys, (mean, variance * (count / (count - 1)))):
        buffers[key] = (1 - _MOMENTUM) * buffers[key] + _MOMENTUM * value
    return normalised(parameters, name, x, mean, variance)


def _max_pool(x: Any) -> Any:
    padding = ((0, 0), (1, 1), (1, 1), (0, 0))
    return jax.lax.reduce_window(x, -jnp.inf, jax.lax.max, (1, 3, 3, 1), (1, 2, 2, 1), padding)


def _classifying(model: ResNet, case: Any) -> tuple[Any, Any, Any]:
    batch, channels, height, width = case.input_shape
    images = numpy.random.standard_normal((batch, height, width, channels))
    labels = numpy.random.randint(0, _CLASSES, batch, "int32")
    return model, images, functools.partial(cross_entropy, labels)


def resnet18(case: Any) -> tuple[Any, Any, Any]:
    return _classifying(ResNet((3, 3), 1, (2, 2, 2, 2)), case)


def resnet50(case: Any) -> tuple[Any, Any, Any]:
    return _classifying(ResNet((1, 3, 1), 4, (3, 4, 6, 3)), case)
