"""Turning the values that click has parsed into `Options`."""

import shlex
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from speedstats.plan.options import Options, SideOptions

_AXES = (
    "world_size",
    "batch_size",
    "image_size",
    "input_shape",
    "device",
    "mode",
    "dtype",
    "broadcast_buffers",
    "execution",
    "scenario",
)


def take_side(key: str, given: dict[str, Any]) -> "SideOptions":
    """Read one side's options, and remove them from `given`."""
    from speedstats.plan.options import SideOptions

    return SideOptions(
        target=given.pop(key),
        env=dict(given.pop(f"{key}_env")),
        execution=given.pop(f"{key}_execution"),
        framework=given.pop(f"{key}_framework"),
        compile_mode=given.pop(f"{key}_compile_mode"),
        packages=given.pop(f"{key}_packages"),
        workload=given.pop(f"{key}_workload", None),
        dtype=given.pop(f"{key}_dtype", None),
        threads=given.pop(f"{key}_threads", None),
        params=dict(given.pop(f"{key}_params", ())),
    )


def to_options(given: dict[str, Any], **sides: "SideOptions | None") -> "Options":
    from speedstats.core.decoding import read_text
    from speedstats.plan.config_values import check_extraction
    from speedstats.plan.options import Options

    max_time_s = given.pop("max_time", None)
    listed = given.pop("listed", None)
    axes = {axis: given.pop(axis, None) for axis in _AXES}
    params = given.pop("params", ())
    for name, value in dict.fromkeys(params):
        axes[name] = (*axes.get(name, ()), value)
    made: dict[str, Any] = {
        **sides,
        "axes": {
            axis: v if isinstance(v, tuple) else (v,) for axis, v in axes.items() if v is not None
        },
        "params": frozenset(name for name, _ in params),
        "only": frozenset(map(str.strip, read_text(listed).splitlines())) - {""}
        if listed
        else None,
        "better": dict(each.rsplit("=", 1) for each in given.pop("better", ())),
        "extract": tuple(map(check_extraction, given.pop("extract", ()))),
        "meta": dict(given.pop("meta", ())),
        "max_time_ms": max_time_s and round(max_time_s * 1000, 9),
        "command": shlex.join(["speedstats", *sys.argv[1:]]),
    }
    return Options(**given, **made)
