"""The types of the values in speedstats.toml: how each is written, and how it is parsed."""

import os
import re
from collections.abc import Mapping
from datetime import date
from typing import Annotated, Any, Literal, TypedDict, TypeVar

from packaging.requirements import InvalidRequirement, Requirement

from speedstats.core import units
from speedstats.core.errors import InputError
from speedstats.plan.axes import Matrix
from speedstats.plan.options import Device
from speedstats.results.annotations import ONE_OR_MORE, Schema, WrittenAs
from speedstats.results.records import Dtype, Execution, ParamValue


def _parse_duration_ms(text: str) -> float:
    return round(1000 * units.parse_duration_s(text), 9)


def _parse_date(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError as error:
        raise InputError(f"{text} is not a valid date. Write YYYY-MM-DD.") from error


def parse_requirement(text: str) -> str:
    try:
        return str(Requirement(text))
    except InvalidRequirement as error:
        raise InputError(f"{text!r} is not a requirement. Write it like timm>=1.0.") from error


def _normalize_workload(text: str) -> str:
    """Normalize the path, so that `./model.py:Net` selects the cases of `model.py:Net`."""
    file, colon, name = text.rpartition(":")
    if file.endswith(".py"):
        file = os.path.normpath(file)
    return f"{file}{colon}{name}"


def check_extraction(text: str) -> str:
    name, _, pattern = text.partition("=")
    try:
        groups = re.compile(pattern).groups
    except (re.error, RecursionError, OverflowError) as error:
        raise InputError(f"{pattern!r} is not a regular expression: {error}.") from error
    if not (name.strip() and pattern) or groups > 1:
        raise InputError(
            f"{text!r} is not NAME=PATTERN with at most one group. "
            r"Write it like 'tok/s=([\d,.]+) tok/s', with (?:...) for other groups."
        )
    return text


def _check_param_name(name: str) -> str:
    if name in Axes.__annotations__:
        raise InputError("that is an axis already. Take it out of params.")
    return name


def check_side_param_name(name: str) -> str:
    if name in (*Axes.__annotations__, "threads", "compile_mode", "packages"):
        raise InputError(
            f"{name} is a setting of speedstats' own. Use its option, or another name."
        )
    return name


def _to_matrix(axes: dict[str, Any]) -> Matrix:
    """Put the user's own axes after the built-in ones, and drop repeated values."""
    params = axes.pop("params", {})
    return {axis: tuple(dict.fromkeys(values)) for axis, values in (axes | params).items()}


Item = TypeVar("Item")
OneOrMore = Annotated[tuple[Item, ...], ONE_OR_MORE]

Text = Annotated[str, Schema(minLength=1)]
DurationS = Annotated[float, WrittenAs(Text, units.parse_duration_s)]
DurationMs = Annotated[float, WrittenAs(Text, _parse_duration_ms)]
SizeBytes = Annotated[int, WrittenAs(Text, units.parse_size_bytes)]
Percentage = Annotated[float, WrittenAs(Text, units.parse_percent)]
Date = Annotated[date, WrittenAs(Annotated[str, Schema(pattern=r"^\d{4}-\d\d-\d\d$")], _parse_date)]
Package = Annotated[str, WrittenAs(Text, parse_requirement)]
PythonVersion = Annotated[str, Schema(pattern=r"^3\.\d+$")]
Label = Annotated[str, Schema(maxLength=50)]
Index = Annotated[str, Schema(pattern=r"^([a-z][a-z0-9.]*|(https?|file)://\S+)$")]
Mention = Annotated[
    str,
    Schema(description="Write @NAME or @ORG/TEAM."),
    Schema(pattern="^@[A-Za-z0-9][A-Za-z0-9._-]{0,49}(/[A-Za-z0-9._-]{1,100})?$"),
]
_Url = Annotated[str, Schema(pattern="^https?://[A-Za-z0-9._:/~-]{1,300}$")]
BaseUrl = Annotated[str, WrittenAs(_Url, lambda url: url.rstrip("/"))]

_Identifier = Annotated[str, Schema(pattern="^[a-z][a-z0-9_]*$")]
_ParamName = Annotated[str, WrittenAs(_Identifier, _check_param_name)]
SideParamName = Annotated[str, WrittenAs(_Identifier, check_side_param_name)]
_ParamValues = Annotated[OneOrMore[ParamValue], Schema(description="An axis of your own.")]
_Variant = Literal[
    "default",
    "foreach",
    "no_foreach",
    "fused",
    "maximize",
    "differentiable",
    "capturable",
    "amsgrad",
    "momentum",
    "nesterov",
]


# This is not a dataclass, because the order of the keys in the file gives the order of the cases.
class Axes(TypedDict, total=False):
    """A value, or a list of values, for each axis."""

    workload: OneOrMore[Annotated[str, WrittenAs(Text, _normalize_workload)]]
    """A built-in workload's name, torchvision:NAME, timm:NAME, hf:NAME, FILE.py:NAME,
    package.module:NAME, FILE.onnx, cmd:COMMAND or pytest:ARGUMENTS."""
    batch_size: OneOrMore[Annotated[int, Schema(minimum=1, maximum=2**20)]]
    """The batch size of each rank."""
    input_shape: OneOrMore[Text]
    """The input's shape with the batch size first, such as 16x3x224x224."""
    image_size: OneOrMore[Annotated[int, Schema(minimum=1, maximum=16384)]]
    """The height and width of an image."""
    world_size: OneOrMore[Annotated[int, Schema(minimum=1, maximum=1024)]]
    """The number of ranks."""
    device: OneOrMore[Device]
    """The kind of device."""
    dtype: OneOrMore[Dtype]
    """The type to compute in. amp_ types use autocast."""
    mode: OneOrMore[Literal["training", "inference", "generate"]]
    """Whether a step trains, infers or generates text."""
    execution: OneOrMore[Execution]
    """How both sides run a module: compile is torch.compile, and graph is nn.Graph."""
    scenario: OneOrMore[Literal["performance", "accuracy"]]
    """Whether to time the step or to check its numbers."""
    broadcast_buffers: OneOrMore[bool]
    """DistributedDataParallel's setting of that name."""
    optimizer: OneOrMore[Annotated[str, Schema(pattern="^[A-Z][A-Za-z0-9]*$")]]
    """A class in the framework's optim module. Only its step is timed."""
    variant: OneOrMore[_Variant]
    """The optimizer's options."""
    workers: OneOrMore[Annotated[int, Schema(minimum=0, maximum=256)]]
    """The number of the data loader's processes."""
    params: Mapping[_ParamName, _ParamValues]
    """Axes of your own, which a workload reads from its case."""


class Selector(Axes, total=False):
    """The cases that have one of these values on each axis."""

    metric: OneOrMore[Text]
    """A metric's name, such as time or tokens/s."""
    test: OneOrMore[Text]
    """A pytest test's node id."""
    case: OneOrMore[Text]
    """A row of a command's results, as the report names it."""


AxisTable = Annotated[Matrix, WrittenAs(Axes, _to_matrix)]
Where = Annotated[Matrix, WrittenAs(Selector, _to_matrix)]
WorkloadText = Annotated[str, WrittenAs(Text, _normalize_workload)]
Extraction = Annotated[str, WrittenAs(Text, check_extraction)]
