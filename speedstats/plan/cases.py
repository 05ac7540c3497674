"""From options and workloads to cases with their gates."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from speedstats.errors import InputError
from speedstats.plan.options import Device, Options
from speedstats.plan.workloads import Workload
from speedstats.results.records import Gate, ParamValue

Form = Literal["case", "module", "bundle", "callable"]
"""`case`: the function takes the case. Otherwise what it returns; a bundle has its own inputs."""

DEFAULT_BATCH_SIZES = (16, 8, 4, 2, 1)
CPU_IMAGE_SIZE, ACCELERATOR_IMAGE_SIZE = 64, 224
_DEFAULTS = {"mode": "training", "dtype": "float32", "world_size": 1, "broadcast_buffers": True}
_RESNET_STRIDE = 32
_MOST_RANKS_PER_CORE = 8


@dataclass(frozen=True, kw_only=True)
class PlannedCase:
    workload: Workload
    params: Mapping[str, ParamValue]
    """As reports show them."""
    given: Mapping[str, Any]
    """As the workload gets them."""

    @property
    def id(self) -> str:
        chosen = [(k, v) for k, v in sorted(self.params.items()) if _DEFAULTS.get(k) != v]
        return " ".join([self.workload.label, *(f"{k}={_text(v)}" for k, v in chosen)])

    @property
    def world_size(self) -> int:
        return int(self.given["world_size"])

    def with_shape(self, shape: list[int] | None) -> "PlannedCase":
        """With the shape of the input that the workload really made."""
        if not shape:
            return self
        return replace(self, params={**self.params, "input_shape": _shape_text(shape)})


def check_options(options: Options, workloads: list[Workload], cores: int) -> None:
    """What can be refused before any target is ready."""
    if options.input_shape and options.image_size:
        raise InputError("--input-shape and --image-size both set the image's size. Give one.")
    if options.min_speed and options.baseline is None:
        raise InputError("--min-speed needs two sides. Use compare, or --max-time.")
    if max(options.world_sizes) > (most := _MOST_RANKS_PER_CORE * cores):
        raise InputError(
            "Every rank is a process on this machine, and too many would exhaust it. "
            f"Use a --world-size of at most {most}, which is {_MOST_RANKS_PER_CORE} for each core."
        )
    if options.device == "mps" and max(options.world_sizes) > 1:
        raise InputError("mps is a single device. Use --world-size 1, or --device cpu.")
    if any(workload.is_built_in for workload in workloads):
        for shape in _shapes(options, "cpu"):
            _check_image(shape, options)


def plan_cases(
    workload: Workload, form: Form, options: Options, device: Device
) -> Iterator[PlannedCase]:
    shapes = _shapes(options, device)
    is_swept = form in ("case", "module")
    for world_size, shape in itertools.product(
        options.world_sizes, shapes[: None if is_swept else 1]
    ):
        given = {
            "batch_size": shape[0],
            "input_shape": shape,
            "device": device,
            "mode": options.mode,
            "dtype": "float32",
            "world_size": world_size,
            "broadcast_buffers": options.broadcast_buffers,
        }
        params: dict[str, Any] = {"device": device, "world_size": world_size}
        if form != "callable":
            params["mode"] = options.mode
            if world_size > 1 and options.mode == "training":
                params["broadcast_buffers"] = options.broadcast_buffers
        if is_swept:
            params |= {"batch_size": shape[0], "input_shape": _shape_text(shape)}
        if workload.is_built_in:
            params["dtype"] = "float32"
        yield PlannedCase(workload=workload, params=params, given=given)


def gates_for(options: Options) -> tuple[Gate, ...]:
    gates = []
    if options.min_speed:
        gates.append(Gate(kind="min_speed", limit=options.min_speed, enforced=True))
    elif options.baseline:
        enforced = options.check or options.strict
        gates.append(Gate(kind="not_slower", limit=options.tolerance, enforced=enforced))
    if options.max_time_ms:
        gates.append(Gate(kind="max_time", limit=options.max_time_ms, enforced=True))
    return tuple(gates)


def _shapes(options: Options, device: Device) -> list[tuple[int, ...]]:
    if shape := options.input_shape:
        return [(batch, *shape[1:]) for batch in options.batch_sizes or shape[:1]]
    size = options.image_size or (CPU_IMAGE_SIZE if device == "cpu" else ACCELERATOR_IMAGE_SIZE)
    return [(batch, 3, size, size) for batch in options.batch_sizes or DEFAULT_BATCH_SIZES]


def _check_image(shape: tuple[int, ...], options: Options) -> None:
    if len(shape) != 4 or shape[1] != 3:
        raise InputError(
            f"resnet50 cannot take the shape {_shape_text(shape)}. "
            "Give BATCHx3xHEIGHTxWIDTH, such as 16x3x224x224."
        )
    if options.mode == "training" and shape[0] == 1 and max(shape[2:]) <= _RESNET_STRIDE:
        raise InputError(
            f"resnet50 cannot train on {_shape_text(shape)}: its last batch normalisation would "
            f"see a single value. Use an image above {_RESNET_STRIDE}, or a --batch-size above 1."
        )


def _shape_text(shape: tuple[int, ...] | list[int]) -> str:
    return "x".join(map(str, shape))


def _text(value: ParamValue) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
