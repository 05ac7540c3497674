"""Expanding a job's matrices into its cases."""

import fnmatch
import functools
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from speedstats.core.errors import InputError
from speedstats.core.units import parse_shape
from speedstats.plan import axes
from speedstats.plan.axes import DEFAULTS, Point
from speedstats.plan.job import Job
from speedstats.plan.options import Device
from speedstats.plan.quantities import Quantity
from speedstats.plan.workloads import Workload, for_generation
from speedstats.results.records import ParamValue

Form = Literal["case", "module", "bundle", "callable"]
"""The form is `case` if the workload's function takes the case. Otherwise it names what the
function returns. A bundle is a module with its own inputs."""

CPU_IMAGE_SIZE, ACCELERATOR_IMAGE_SIZE = 64, 224
TOKENS = 128
MODULE_PARAMS = ("channels_last", "cudnn_benchmark")
"""speedstats itself applies these parameters to a module."""
_OF_THE_INPUT = {"batch_size", "input_shape", "image_size"}
_NO_PARAMS = {*DEFAULTS, *_OF_THE_INPUT, "workload", "device"}


@dataclass(frozen=True, kw_only=True)
class Family:
    """Cases that are different metrics of the same steps, so that one trial serves them all."""

    id: str
    members: tuple[Quantity | None, ...]
    """None stands for the step's time."""
    lacking: Mapping[str, frozenset[tuple[str, str]]]
    """For each role, the keys of the members that only the other side gives."""
    required: frozenset[tuple[str, str]]
    """The keys of the metrics that the user has named, which the candidate may not drop."""


@dataclass(frozen=True, kw_only=True)
class PlannedCase:
    workload: Workload
    params: Mapping[str, ParamValue]
    """The settings that reports show."""
    given: Mapping[str, Any]
    """The settings that the workload gets."""
    takes_metrics: bool = False
    family: Family | None = None
    quantity: Quantity | None = None
    """This is None if the metric is the step's time."""

    @functools.cached_property
    def id(self) -> str:
        chosen = [(k, v) for k, v in sorted(self.params.items()) if DEFAULTS.get(k) != v]
        parts = (f"{k}={axes.text(v)}" for k, v in chosen if not (self.test and k == "test"))
        return " ".join([self.test or self.workload.label, *parts])

    @property
    def test(self) -> str:
        """A test's node id names its case, so that the id does not change with pytest's options."""
        return str(self.params.get("test", "")) if self.workload.kind == "pytest" else ""

    @functools.cached_property
    def point(self) -> Point:
        """The settings that gates, mutes and filters are matched against."""
        return point_of(self.workload.label, self.params)

    @property
    def world_size(self) -> int:
        return int(self.given["world_size"])

    @property
    def scenario(self) -> str:
        return str(self.given["scenario"])

    @property
    def is_generation(self) -> bool:
        return self.given["mode"] == "generate" and self.workload.is_built_in

    @property
    def is_first_of_family(self) -> bool:
        return not self.family or self.family.members[0] == self.quantity

    def as_member(self, family: Family, quantity: Quantity | None) -> "PlannedCase":
        named = {"case": quantity.row, "metric": quantity.metric.name} if quantity else {}
        params = {**self.params, **{axis: value for axis, value in named.items() if value}}
        return replace(self, params=params, family=family, quantity=quantity)

    def with_shape(self, shape: list[int] | None) -> "PlannedCase":
        """Return the case with the shape of the input that the workload really made."""
        if not shape or "optimizer" in self.params or self.scenario == "largest_batch":
            return self
        return replace(self, params={**self.params, "input_shape": shape_text(shape)})

    def with_own_inputs(self, shape: list[int] | None) -> "PlannedCase":
        """One side makes inputs of that shape, so the other is asked for it too."""
        own = {"batch_size": shape[0], "input_shape": tuple(shape)} if shape else {}
        return replace(self.with_shape(shape), given={**self.given, **own})

    def with_batch_size(self, size: int) -> "PlannedCase":
        shape = self.given["input_shape"] and (size, *self.given["input_shape"][1:])
        return replace(self, given={**self.given, "batch_size": size, "input_shape": shape})


def point_of(workload: str, params: Mapping[str, ParamValue]) -> Point:
    shape = str(params.get("input_shape", "")).split("x")
    is_image = len(shape) == (3 if params.get("scenario") == "largest_batch" else 4)
    size = (
        {"image_size": int(shape[-1])} if is_image and re.fullmatch("[0-9]{1,9}", shape[-1]) else {}
    )
    return {**DEFAULTS, "metric": "time", **size, **params, "workload": workload}


def plan_cases(
    job: Job,
    forms: Mapping[str, Form],
    device: Device,
    *,
    is_draft: bool = False,
    on_cpu: Collection[str] = (),
) -> list[PlannedCase]:
    """`forms` is by label, and a workload without one is left out. `device` is the default,
    except for the workloads in `on_cpu`."""
    found: dict[str, PlannedCase] = {}
    listed = None if job.options.only is None else _by_workload(job.options.only)
    for point, is_included in job.points():
        if (label := str(point["workload"])) not in forms:
            continue
        if job.options.find_batch_size:
            point = {**point, "scenario": "largest_batch"}
        point = {"device": "cpu" if label in on_cpu else device, **point}
        if point["device"] != "cpu" and job.accelerator_batch_size and "workers" not in point:
            point = {**point, "batch_size": job.accelerator_batch_size}
        case = _case(job.workloads[label], forms[label], point)
        is_left_out = not is_included and any(
            axes.matches(s, case.point) for s in job.suite.exclude
        )
        if not case.workload.is_program:
            is_left_out |= listed is not None and not _is_listed(case, listed, is_draft)
            filters = (each for each in job.options.filters if not each.startswith("metric="))
            is_left_out |= not all(_passes(case, each) for each in filters)
        if not is_left_out:
            found.setdefault(case.id, case)
    return list(found.values())


def is_selected(job: Job, case: PlannedCase) -> bool:
    """Apply what `plan_cases` could not, to a case that its workload has listed."""
    only, is_program = job.options.only, case.workload.is_program
    filters = (f for f in job.options.filters if is_program or f.startswith("metric="))
    if not all(_passes(case, each) for each in filters):
        return False
    if is_program:
        is_excluded = any(axes.matches(each, case.point) for each in job.suite.exclude)
        return not is_excluded and (only is None or case.id in only)
    listed = _by_workload(only).get(case.workload.label, ()) if only and case.family else ()
    return not listed or any(each.get("metric", "time") == case.point["metric"] for each in listed)


@functools.lru_cache(maxsize=1)
def _by_workload(ids: frozenset[str]) -> dict[str, list[dict[str, str]]]:
    found: dict[str, list[dict[str, str]]] = {}
    for label, *parts in (re.split(r" (?=\w+=)", each) for each in ids):
        found.setdefault(label, []).append(dict(part.split("=", 1) for part in parts))
    return found


def _is_listed(
    case: PlannedCase, listed: Mapping[str, list[dict[str, str]]], is_draft: bool
) -> bool:
    """Until a workload has been built, its id may have another shape, or axes that it will lose."""
    defaults = {} if is_draft else DEFAULTS
    return any(
        all(
            params.get(key, axes.text(defaults.get(key, value))) == axes.text(value)
            for key, value in case.params.items()
            if key != "input_shape"
        )
        for params in listed.get(case.workload.label, ())
    )


def require_some(cases: list[PlannedCase], job: Job) -> None:
    if not cases and job.options.only is not None:
        raise InputError("--cases lists no case of this suite. --dry-run without it lists them.")
    if not cases:
        cause = (
            "--filter matches no case" if job.options.filters else "The suite excludes every case"
        )
        raise InputError(f"{cause}. --dry-run without a filter lists them.")


def shape_text(shape: tuple[int, ...] | list[int]) -> str:
    return "x".join(map(str, shape))


def _case(workload: Workload, form: Form, point: Point) -> PlannedCase:
    if workload.is_program:
        # Only pytest's tests run in the worker, which must know what device to wait for.
        device = point["device"] if workload.kind == "pytest" else "cpu"
        settings = {**DEFAULTS, "scenario": point.get("scenario", "performance"), "device": device}
        own = {} if device == "cpu" else {"device": device}
        return PlannedCase(workload=workload, params=own, given=settings)
    if point.get("mode") == "generate" and workload.is_built_in:
        workload = for_generation(workload)
    shape = _shape(workload, point)
    batch_size = shape[0] if shape else point.get("batch_size")
    given: dict[str, Any] = {**DEFAULTS, **point, "batch_size": batch_size, "input_shape": shape}
    del given["workload"]
    shown = ["device", "world_size"]
    shown += [axis for axis in ("execution", "scenario") if given[axis] != DEFAULTS[axis]]
    if form != "callable" and workload.kind != "loader":
        shown += ["mode", *(axis for axis in MODULE_PARAMS if axis in point)]
        if workload.is_built_in or given["dtype"] != "float32":
            shown.append("dtype")
        if given["world_size"] > 1 and given["mode"] == "training":
            shown.append("broadcast_buffers")
    if "optimizer" in point:
        shown += ["optimizer", "variant"]
    if form == "case":
        shown += [axis for axis in point if axis not in _NO_PARAMS]
    params = {axis: given[axis] for axis in shown}
    if form in ("case", "module") and "optimizer" not in point:
        if given["scenario"] != "largest_batch" and batch_size:
            params["batch_size"] = batch_size
        if shape:
            params["input_shape"] = shape_text(shape if "batch_size" in params else shape[1:])
    return PlannedCase(workload=workload, params=params, given=given)


def _shape(workload: Workload, point: Point) -> tuple[int, ...] | None:
    """Return the input's shape, or None for a model that has a shape of its own."""
    if "input_shape" in point:
        first, *rest = _parse_shape(str(point["input_shape"]))
        return (int(point.get("batch_size", first)), *rest)
    if workload.kind == "text":
        return (int(point["batch_size"]), TOKENS)
    if workload.kind in ("zoo", "onnx") and "image_size" not in point:
        return None
    usual = CPU_IMAGE_SIZE if point["device"] == "cpu" else ACCELERATOR_IMAGE_SIZE
    size = int(point.get("image_size", usual))
    return (int(point.get("batch_size", 1)), 3, size, size)


def _passes(case: PlannedCase, text: str) -> bool:
    """`AXIS=VALUE[,VALUE]` asks for those values. Anything else is a part of the id."""
    if asked := re.fullmatch(r"(\w+)=(\S+)", text):
        return axes.matches({asked[1]: tuple(asked[2].split(","))}, case.point)
    return fnmatch.fnmatchcase(case.id, f"*{text}*")


_parse_shape = functools.lru_cache(maxsize=1024)(parse_shape)
