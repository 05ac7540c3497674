"""A named tensor or array whose values can be read and replaced, whichever library it is from."""

from __future__ import annotations

import importlib
from typing import Any, MutableMapping, Sequence

from ..protocol import TensorInfo


class Slot:
    """Values go in and out as raw bytes, in the order that PyTorch has them."""

    info: TensorInfo

    def read(self) -> bytes:
        raise NotImplementedError

    def write(self, data: bytearray, dtype: str) -> None:
        """Replace the values, converting them from `dtype`."""
        raise NotImplementedError

    def vector(self) -> Any:
        """Return a flat float32 copy that slices, reshapes and sums as a NumPy array does."""
        raise NotImplementedError

    def jitter(self, scale: float) -> None:
        """Move each value at random, by about that share of it."""
        raise NotImplementedError


class TensorSlot(Slot):
    """A tensor of PyTorch or OneFlow. It is overwritten in place."""

    def __init__(self, name: str, tensor: Any, adapter: Any) -> None:
        self.info = TensorInfo(name, list(tensor.shape), str(tensor.dtype).rpartition(".")[2])
        self._tensor, self._adapter = tensor, adapter

    def read(self) -> bytes:
        data: bytes = self._adapter.to_bytes(self._tensor)
        return data

    def write(self, data: bytearray, dtype: str) -> None:
        with self._adapter.framework.no_grad():
            self._adapter.fill_from_bytes(self._tensor, data, dtype)

    def vector(self) -> Any:
        return self._adapter.to_vector(self._tensor)

    def jitter(self, scale: float) -> None:
        framework, tensor = self._adapter.framework, self._tensor
        with framework.no_grad():
            tensor.copy_(tensor * (1 + scale * framework.randn_like(tensor)))


class ArraySlot(Slot):
    """An array of NumPy or JAX. It may be immutable, so a new one takes its place in `holder`."""

    def __init__(
        self, name: str, holder: MutableMapping[Any, Any], key: Any, axes: Sequence[int] = ()
    ) -> None:
        """`axes` is the transposition that gives this array from PyTorch's."""
        self._numpy = importlib.import_module("numpy")
        self._holder, self._key, array = holder, key, holder[key]
        self._axes = list(axes or range(array.ndim))
        self._undone = [self._axes.index(axis) for axis in range(array.ndim)]
        self.info = TensorInfo(name, [array.shape[axis] for axis in self._undone], str(array.dtype))

    def read(self) -> bytes:
        return bytes(self._values().tobytes())

    def write(self, data: bytearray, dtype: str) -> None:
        self._replace(decoded(data, dtype))

    def vector(self) -> Any:
        values = self._values().reshape(-1)
        is_complex = values.dtype.kind == "c"
        return (values.view(values.real.dtype) if is_complex else values).astype("float32")

    def jitter(self, scale: float) -> None:
        noise = self._numpy.random.default_rng(1).standard_normal(self.info.shape, "float32")
        self._replace(self._values() * (1 + scale * noise))

    def _values(self) -> Any:
        return self._numpy.asarray(self._holder[self._key]).transpose(self._undone)

    def _replace(self, values: Any) -> None:
        old = self._holder[self._key]
        new = values.reshape(self.info.shape).transpose(self._axes)
        if isinstance(old, self._numpy.ndarray):
            # The order in memory is kept, since it changes how fast the array is to use.
            self._holder[self._key] = self._numpy.empty_like(old)
            self._holder[self._key][...] = new
        else:
            place = old.sharding if old.committed else None
            put = importlib.import_module("jax").device_put
            self._holder[self._key] = put(self._numpy.array(new, old.dtype, order="C"), place)


def decoded(data: bytearray, dtype: str) -> Any:
    """Return a flat NumPy array. NumPy has no bfloat16, which is the upper half of a float32."""
    numpy = importlib.import_module("numpy")
    if dtype == "bfloat16":
        return (numpy.frombuffer(data, "uint16").astype("uint32") << 16).view("float32")
    return numpy.frombuffer(data, dtype)


def is_array(value: Any) -> bool:
    """Tell whether it is a plain array of numbers. A JAX array of random keys is not."""
    is_known = type(value).__name__ in ("ndarray", "ArrayImpl")
    return is_known and (value.dtype.kind in "biufc" or str(value.dtype) == "bfloat16")
