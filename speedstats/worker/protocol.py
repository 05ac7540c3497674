"""The requests that the harness sends to a worker, and the replies that it gets.

Each is one line of JSON on a socket. A request is `{"op": CLASS_NAME, "args": {...}}`. A reply is
`{"value": ...}`, or a `Failure` as `{"failure": {...}}`. Both ends run this same file, so the
protocol needs no version.

The order is `Load` or `LoadTests`, and then for each case `Build`, any other requests, and
`Release`.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Dict, Generic, List, Optional, TypeVar

Reply = TypeVar("Reply")
BETWEEN_OPERATORS = "Python between operators"
"""The reply to `Profile` lists the time outside of any operator under this name."""


class Request(Generic[Reply]):
    """The type parameter is the type of the reply."""

    @classmethod
    def reply_type(cls) -> Any:
        return vars(cls)["__orig_bases__"][0].__args__[0]


@dataclass(frozen=True)
class Failure:
    status: str
    """This is `error` for an exception, and otherwise the status of a `refusals.Refusal`."""
    message: str


@dataclass(frozen=True)
class FrameworkFacts:
    name: str
    version: str
    path: str
    commit: str | None
    driver: str | None
    devices: dict[str, list[str]]
    """For each kind of accelerator, the names of those that the framework sees."""
    libraries: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Description:
    python_version: str
    framework: FrameworkFacts | None
    """This is None until something has imported the framework."""


@dataclass(frozen=True)
class WorkloadForm:
    form: str
    """This is `case` if the workload takes one, and otherwise `module`, `bundle` or `callable`."""
    source_hash: str | None
    input_shape: list[int] | None = None
    takes_metrics: bool = False


@dataclass(frozen=True)
class Built:
    has_weights: bool
    """A subject that has weights answers the requests about them, and `Observe`."""
    input_shape: list[int] | None
    setup_s: float
    is_single_shot: bool = False
    """Its step may be run only once in a process."""
    compilation: str = ""
    precision: str = ""


@dataclass(frozen=True)
class Output:
    """A tensor, an array or numbers that a plain callable returned."""

    name: str
    shape: list[int]
    dtype: str
    is_exact: bool
    values: list[float | None]
    """Of many values, these are evenly spaced ones. None stands for NaN and infinity."""


@dataclass(frozen=True)
class Series:
    """What a workload reported under one name, during one sample."""

    kind: str
    """This is `count` for a total, `value`, or for a stream `first` and `between`, in seconds."""
    name: str
    unit: str
    better: str | None
    values: list[float]


@dataclass(frozen=True)
class CommandCost:
    exit_code: int
    """This is minus the signal's number, if one ended the command."""
    seconds: float
    cpu_s: float
    peak_bytes: int
    """The resident memory of its largest process."""


@dataclass(frozen=True)
class TensorInfo:
    name: str
    shape: list[int]
    dtype: str


@dataclass(frozen=True)
class Weights:
    tensors: dict[str, list[TensorInfo]]
    """The keys are `parameters`, `buffers`, `inputs` and `constants`. A function has only
    `inputs`."""
    checksum: int


MASKED_BELOW = -1e8
"""A score is masked by setting it below this: to -1e9, its type's lowest value or -infinity."""


@dataclass(frozen=True)
class Sketch:
    """A few numbers that stand for a tensor when the sides are compared."""

    name: str
    norm: float | None
    """This is None if the tensor holds NaN or infinity."""
    sums: list[float] = field(default_factory=list)


@dataclass(frozen=True)
class Observation:
    seconds: float
    quantities: dict[str, list[Sketch]]
    """Every subject gives `outputs`. One that trains may add `gradients` and `update`."""
    dropout_rates: list[float]
    can_freeze: bool
    """Whether it has batch normalisation that `Observe.frozen` would hold still."""


@dataclass(frozen=True)
class Accuracy:
    error: float | None
    """The relative distance from float64. It is None if it is not finite."""
    sensitivity: float | None
    """How far float64 itself moves when every weight moves by one rounding."""


@dataclass(frozen=True)
class TimedSample:
    seconds: float
    """Wall time or, on a shared core, the time that was this side's own."""
    cpu_s: float
    helper_s: float
    """The CPU time of other threads, and of child processes that have ended."""
    wait_s: float | None
    """The time spent asleep. It is None on a system where the sides cannot share a core."""
    page_faults: int
    core: int | None
    """The core on which the sample ended."""
    series: list[Series] = field(default_factory=list)
    timed_share: float = 1
    """The share of the request's time that the figures are for. The rest went on setup."""


@dataclass(frozen=True)
class Peak:
    host_bytes: int
    device_bytes: int | None
    allocation_retries: int = 0
    """How often the device's allocator had to free its cache to go on."""


@dataclass(frozen=True)
class Load(Request[None]):
    """Import the workloads' source. The framework is imported only if it is needed."""

    source: str | None
    """A file, a module's name, or the folder of the built-in workloads. A command has none."""
    folder: str | None
    """The folder that a file's neighbours are imported from. A module has none."""
    framework: str | None
    preload: bool
    borrowed: str | None = None
    """Where this side would have the file, if it is from a later revision."""
    accelerator: str | None = None
    """The rank's own device of this kind is made the current one, before any code can use it."""


@dataclass(frozen=True)
class LoadTests(Request[None]):
    """Start pytest in that folder, and have it collect the tests."""

    arguments: list[str]
    folder: str
    scratch: str
    framework: str | None


@dataclass(frozen=True)
class ListTests(Request[Dict[str, Optional[str]]]):
    """Give the hash of each benchmark's file, by the name that `Build` takes."""


@dataclass(frozen=True)
class RunCommand(Request[CommandCost]):
    command: str
    folder: str
    env: dict[str, str]
    stdout: str
    stderr: str
    """Each stream is written to a file."""


@dataclass(frozen=True)
class Describe(Request[Description]):
    import_framework: bool


@dataclass(frozen=True)
class TryDevice(Request[None]):
    """Run a small product and a convolution there. This may abort the process."""

    device: str


@dataclass(frozen=True)
class ListUsedDevices(Request[Optional[List[int]]]):
    """Give the devices of that kind that the process has used, if the framework tells."""

    device: str


@dataclass(frozen=True)
class TimeKernels(Request[Optional[float]]):
    """Give the seconds that one step's kernels take on the device, if a profiler tells."""

    steps: int


@dataclass(frozen=True)
class ListImports(Request[Dict[str, str]]):
    """Give the file of each imported module, by the module's name."""


@dataclass(frozen=True)
class Inspect(Request[WorkloadForm]):
    name: str


@dataclass(frozen=True)
class Build(Request[Built]):
    name: str
    case: dict[str, Any]
    execution: str
    times_items: bool = False
    """Whether to time each item that a step yields, however little time lies between them."""
    loop: str = "classic"
    """How the step is built and waited for. A CPU has only the classic way."""


@dataclass(frozen=True)
class ListOutputs(Request[List[Output]]):
    """Give what the first step returned. Only a subject without weights keeps that."""


@dataclass(frozen=True)
class ListWeights(Request[Weights]):
    with_checksum: bool


@dataclass(frozen=True)
class ExportWeights(Request[None]):
    folder: str


@dataclass(frozen=True)
class ExportOnnx(Request[None]):
    """Have the first rank write its module as an ONNX file."""

    path: str


@dataclass(frozen=True)
class ListUnread(Request[List[str]]):
    """Give the keys of the case that nothing has read."""


@dataclass(frozen=True)
class ImportWeights(Request[None]):
    folder: str


@dataclass(frozen=True)
class Observe(Request[Observation]):
    """Run one step with randomness off, and leave the weights and inputs as they were."""

    frozen: bool
    """Whether batch normalisation keeps to its stored statistics."""
    jitter: bool
    """Whether to move each weight by a few roundings and change the seed. That shows how far
    apart two correct runs can be."""


@dataclass(frozen=True)
class CompareWithFloat64(Request[Dict[str, Accuracy]]):
    """Give the accuracy of each quantity. The reply is empty if float64 does not run."""

    rounding: float


@dataclass(frozen=True)
class Reseed(Request[None]):
    """Make random work differ between trials. Generators that agreed before still agree."""

    shift: int


@dataclass(frozen=True)
class TouchHeap(Request[None]):
    """Fault in some free heap now, so that no timed step has to."""


@dataclass(frozen=True)
class Time(Request[TimedSample]):
    steps: int
    slowdown: float = 0
    """A calibration adds this share of the time again, by spinning."""
    core: int | None = None
    """The core to start on."""


@dataclass(frozen=True)
class TimeOnSharedCore(Request[List[TimedSample]]):
    steps: int
    samples: int
    slowdown: float
    core: int
    own_flag: str
    other_flag: str
    """Each side creates its flag, a file, when it has taken all of its samples."""


@dataclass(frozen=True)
class TimeEmptyStep(Request[Optional[float]]):
    """Give the seconds of a step that does nothing, or None if the subject has no such step."""

    steps: int


@dataclass(frozen=True)
class TimePhases(Request[Dict[str, float]]):
    """Give the seconds of each phase of one step. The reply is empty if the step has none."""


@dataclass(frozen=True)
class Profile(Request[Dict[str, float]]):
    """Give each operator's own seconds in one step. The reply is empty without a profiler."""

    steps: int
    trace: str | None
    """The file to which the first rank writes its trace."""


@dataclass(frozen=True)
class AllowSampling(Request[None]):
    """Let a profiler that the harness starts read this process's memory."""


@dataclass(frozen=True)
class PeakMemory(Request[Peak]):
    """Give the most memory that the process has held since it started."""


@dataclass(frozen=True)
class Finish(Request[None]):
    """Let a test go on from its call of `benchmark`. This fails if the rest of the test does."""


@dataclass(frozen=True)
class Release(Request[None]):
    """Drop the case, so that the next one finds the process as if it had come first."""
