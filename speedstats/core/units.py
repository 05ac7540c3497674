"""Durations, sizes, percentages and shapes, from and to the text that people type."""

import functools
import math
import re

from speedstats.core.errors import InputError

SECONDS_PER_UNIT = {
    "ns": 1e-9,
    "us": 1e-6,
    "µs": 1e-6,
    "ms": 1e-3,
    "s": 1.0,
    "m": 60.0,
    "min": 60.0,
    "h": 3600.0,
}
BYTES_PER_UNIT = {
    **{f"{prefix}B": 1000**power for power, prefix in enumerate("KMGT", 1)},
    **{f"{prefix}iB": 1024**power for power, prefix in enumerate("KMGT", 1)},
}
MAX_SIZE_BYTES = 2**50
MAX_DURATION_S = 30 * 24 * 3600
MAX_SHAPE_ELEMENTS = 2**34
_NUMBER = r"(\d+\.?\d*|\.\d+)"


def parse_duration_s(text: str) -> float:
    """Read `136.3ms`, `90s` or `10m`. The unit is required, since `5` could mean any of them."""
    match = re.fullmatch(rf"{_NUMBER}\s*(\D+)", text.strip().lower())
    if match and match[2] in SECONDS_PER_UNIT:
        seconds = float(match[1]) * SECONDS_PER_UNIT[match[2]]
        if 0 < seconds <= MAX_DURATION_S:
            return seconds
    raise InputError(
        f"{text!r} is not a duration. Give a number above 0 with its unit "
        "(ns, us, ms, s, m or h), up to 720h, such as 136.3ms or 10m."
    )


def parse_size_bytes(text: str) -> int:
    """Read a size such as `2GiB` or `1500MB`."""
    match = re.fullmatch(rf"{_NUMBER}\s*([KMGT]I?B)", text.strip().upper())
    size = float(match[1]) * BYTES_PER_UNIT[match[2].replace("I", "i")] if match else 0
    if 1 <= size <= MAX_SIZE_BYTES:
        return round(size)
    raise InputError(
        f"{text!r} is not a size. Give a number above 0 with its unit "
        "(MB, GB, MiB, GiB and the like), up to 1024TiB, such as 2GiB."
    )


def size_text(size_bytes: float) -> str:
    unit = next((u for u in ("MiB", "GiB") if size_bytes < 999.5 * BYTES_PER_UNIT[u]), "TiB")
    return f"{size_bytes / BYTES_PER_UNIT[unit]:.3g} {unit}"


def parse_percent(text: str) -> float:
    """Read `3%` as 0.03. The sign is required, since `0.5` could mean 0.5% or 50%."""
    match = re.fullmatch(rf"{_NUMBER}\s*%", text.strip())
    if match and 0 < float(match[1]) <= 1000:
        return float(match[1]) / 100
    raise InputError(
        f"{text!r} is not a percentage. Give a number above 0 and up to 1000 "
        "with its % sign, such as 3%."
    )


def parse_shape(text: str) -> tuple[int, ...]:
    """Read a shape such as `16x3x224x224`."""
    if re.fullmatch(r"\d{1,12}([x×]\d{1,12}){0,7}", text.strip().lower()):
        shape = tuple(int(size) for size in re.findall(r"\d+", text))
        if 0 < math.prod(shape) <= MAX_SHAPE_ELEMENTS:
            return shape
    raise InputError(
        f"{text!r} is not a shape. Give up to 8 sizes above 0 joined by x, batch size first, "
        "with at most 2^34 elements in all, such as 16x3x224x224."
    )


def duration_text(seconds: float) -> str:
    """Round up to whole seconds, minutes or hours, in a form that `parse_duration_s` reads."""
    if seconds <= 90:
        return f"{math.ceil(seconds)}s"
    if seconds <= 2 * 3600:
        return f"{math.ceil(seconds / 60)}m"
    return f"{math.ceil(seconds / 3600)}h"


_SPELLINGS = {
    "ns": "nsec nanosecond nanoseconds",
    "us": "µs \u03bcs usec microsecond microseconds",
    "ms": "msec millisecond milliseconds",
    "s": "sec secs second seconds",
    "min": "m mins minute minutes",
    "h": "hr hour hours",
}
_SCALES: dict[str, tuple[str, float]] = {
    **{
        name: ("time", SECONDS_PER_UNIT[unit])
        for unit, others in _SPELLINGS.items()
        for name in (unit, *others.split())
    },
    **dict.fromkeys(("b", "byte", "bytes"), ("size", 1)),
    **{unit.lower(): ("size", size) for unit, size in BYTES_PER_UNIT.items()},
}
_PREFIXES = {"": 1, "k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12}
_NETWORK_RATE = re.compile(r"([kKmMgGtT]?)(B|b|bit)(?:ps|/s)")
_COUNTED_RATE = re.compile(r"([kmgt]?)(?:hz|(op|flop)(?:s|s?/s|s?/sec))")
_REPEATS = {"op", "ops", "it", "iter", "iteration", "step", "call"}


@functools.lru_cache(maxsize=1024)
def scale_of(unit: str) -> tuple[str, float]:
    """Return what a unit measures, and its size.

    It measures `time` in seconds, `size` in bytes, or a rate such as `items/time`. An unknown
    unit measures only itself.
    """
    if match := _NETWORK_RATE.fullmatch(unit):
        return "size/time", _PREFIXES[match[1].lower()] / (1 if match[2] == "B" else 8)
    if match := _COUNTED_RATE.fullmatch(unit.lower()):
        return f"{match[2] or ''}/time", _PREFIXES[match[1]]
    top, per, bottom = (part.strip() for part in unit.lower().replace(" per ", "/").partition("/"))
    kind, size = _SCALES.get(top, (top, 1))
    if not per or (top in _SCALES and bottom in _REPEATS):
        return kind, size
    other_kind, other_size = _SCALES.get(bottom, (bottom, 1))
    return f"{'' if top == '1' else kind}/{other_kind}", size / other_size


def is_known_unit(unit: str) -> bool:
    kind = scale_of(unit)[0]
    return unit.lower() != kind and (kind in ("time", "size") or kind.endswith("/time"))
