"""Axes: the settings that tell cases apart, as matrices to expand and selectors to match."""

import fnmatch
import itertools
import math
import re
from collections.abc import Iterator, Mapping

from speedstats.core.units import is_known_unit
from speedstats.results.records import ParamValue

Point = Mapping[str, ParamValue]
Matrix = Mapping[str, tuple[ParamValue, ...]]
"""The values of each axis. As a selector it matches a point that has one of each."""

DEFAULTS: Point = {
    "mode": "training",
    "dtype": "float32",
    "world_size": 1,
    "broadcast_buffers": True,
    "execution": "eager",
    "scenario": "performance",
    "variant": "default",
}
"""A case's id leaves these out, so that a new axis changes no id."""
_REPLACES = {"input_shape": ("image_size", "batch_size"), "image_size": ("input_shape",)}


def overlaid(under: Matrix, over: Matrix) -> Matrix:
    """Combine two matrices. An axis of `over` replaces the same or a conflicting one."""
    replaced = {axis for key in over for axis in _REPLACES.get(key, ())}
    return {**{axis: values for axis, values in under.items() if axis not in replaced}, **over}


def size(matrix: Matrix) -> int:
    return math.prod(map(len, matrix.values()))


def points(matrix: Matrix) -> Iterator[Point]:
    for values in itertools.product(*matrix.values()):
        yield dict(zip(matrix, values, strict=True))


def matches(selector: Matrix, point: Point) -> bool:
    """Tell whether the point has one of the values of each axis. Text may hold * and ?."""
    return all(
        axis in point
        and (point[axis] in values or _fits_pattern(point[axis], _spelt(axis, values)))
        for axis, values in selector.items()
    )


def text(value: ParamValue) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _spelt(axis: str, values: tuple[ParamValue, ...]) -> tuple[ParamValue, ...]:
    """A metric may be given by its column's title, which is its name and then its unit."""
    if axis != "metric":
        return values
    slugs = [re.sub(r"\W+", "_", str(each).lower()).strip("_") for each in values]
    parts = (slug.rpartition("_") for slug in slugs)
    return (*values, *slugs, *(name for name, _, unit in parts if is_known_unit(unit)))


def _fits_pattern(value: ParamValue, patterns: tuple[ParamValue, ...]) -> bool:
    return any(
        isinstance(each, str) and fnmatch.fnmatchcase(text(value), each) for each in patterns
    )
