"""The records of a result.

`schemas/result.schema.json` is generated from their types and docstrings. After a change, run
`python schemas/generate.py`. A new field needs a default, because older results lack it.
"""

import re
from dataclasses import dataclass, field
from typing import Annotated, Literal

from speedstats.results.annotations import REQUIRED, Schema

FORMAT_VERSION = 1

Kind = Literal["compare", "diff", "run"]
Outcome = Literal["pass", "fail", "error"]
Verdict = Literal[
    "slower", "faster", "same", "unsure", "mismatch", "failed", "skipped", "added", "removed"
]
Marker = Literal["pass", "unsure", "fail"]
Status = Literal["ok", "oom", "timeout", "crashed", "error", "unsupported", "skipped", "missing"]
Failure = Literal["new", "fixed", "known", "both"]
SameWork = Literal["checked", "unchecked", "differs"]
SameWorkPolicy = Literal["require", "warn", "off"]
Execution = Literal["eager", "compile", "graph"]
Dtype = Literal["float32", "float16", "bfloat16", "amp_fp16", "amp_bf16"]
CompileMode = Literal["default", "reduce-overhead", "max-autotune", "max-autotune-no-cudagraphs"]
Allocator = Literal["steady", "system"]
Timing = Literal["auto", "shared", "turns", "apart"]
Loop = Literal["queued", "synced", "classic"]
Tf32 = Literal["default", "on", "off"]
GateKind = Literal["not_slower", "min_speed", "max_time", "max_memory"]
Change = Literal["slower", "faster", "removed", "failed"]
ParamValue = str | int | float | bool

# The upper limits keep sums and products of these values finite.
Amount = Annotated[float, Schema(minimum=0, maximum=1e18)]
Seconds = Annotated[float, Schema(minimum=0, maximum=1e12)]
Count = Annotated[int, Schema(minimum=0, maximum=1e18)]
PositiveCount = Annotated[int, Schema(minimum=1, maximum=1e18)]
NonNegative = Annotated[float, Schema(minimum=0)]
ShardNumber = Annotated[int, Schema(minimum=1, maximum=10_000)]
_TIMESTAMP = r"^(\d{4}-\d\d-\d\dT\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d))?$"

NOT_RUN_STATUSES: frozenset[Status] = frozenset({"missing", "skipped"})
FAILED_STATUSES: frozenset[Status] = frozenset({"oom", "timeout", "crashed", "error"})
STATUS_METRIC = "status"
"""The metric of an imported case that only passes or fails."""


@dataclass(frozen=True, kw_only=True)
class Notice:
    """A warning."""

    code: str
    """A stable name for programs."""
    message: str
    """What was seen, with its likely cause."""
    remedy: str = ""
    """What to try."""


@dataclass(frozen=True, kw_only=True)
class Interval:
    """A relative speed and its confidence interval. Above 1, the candidate is better."""

    estimate: Annotated[float, Schema(exclusiveMinimum=0)]
    """For a time, the baseline's time divided by the candidate's."""
    low: NonNegative | None = None
    """The lower end; null with too few trials."""
    high: NonNegative | None = None
    """The upper end; null with too few trials."""


@dataclass(frozen=True, kw_only=True)
class Metric:
    """The quantity that was measured."""

    name: str = "time"
    """The metric's name, such as `time`."""
    better: Literal["lower", "higher"] = "lower"
    """The direction that is better."""
    direction: Literal["known", "assumed", "unknown"] = "known"
    """How sure `better` is. If it is assumed, no case is called faster. If it is unknown, no case
    is called slower either."""


@dataclass(frozen=True, kw_only=True)
class Gate:
    """A limit for one case, and whether the measurements meet it."""

    kind: GateKind
    """What is limited. `not_slower` is the default gate."""
    limit: Amount
    """By kind: the tolerance as a fraction, a relative speed, a time in ms, or bytes."""
    enforced: bool
    """Whether failing this gate fails the run. Otherwise it is advisory."""
    marker: Marker = "unsure"
    """Whether the limit is met. It is `unsure` while the interval contains the limit."""


@dataclass(frozen=True, kw_only=True)
class Trial:
    """What one fresh set of processes measured for one case, on one side."""

    samples: tuple[Amount, ...]
    """The metric's values, in the measurement's unit and in the order taken. For the metric
    `time`, each is the slowest rank's time per step."""
    shared_samples: tuple[Amount, ...] = ()
    """The values by the side's own time, while both sides ran at once on one core."""
    step_ms: tuple[Amount, ...] = ()
    """If the samples are of another metric, the time per step while they were taken."""
    shared_step_ms: tuple[Amount, ...] = ()
    """The same for the samples on one core."""
    is_single_shot: bool = False
    """Whether each sample is one run in a fresh process, as a command's is."""
    steps_per_sample: PositiveCount = 1
    """Fast steps are timed in blocks of this many."""
    is_long: bool = False
    """Whether this was a long trial. A case needs one before it may stop."""
    warmup_samples: tuple[Amount, ...] = ()
    """Time per step before the samples, from the first step on."""
    warmup_blocks: tuple[PositiveCount, ...] = ()
    """The number of steps in each warm-up sample."""
    warmup_steps: Count = 0
    """The number of steps that ran before the first sample."""
    warmup_settled: bool = True
    """Whether times had settled when warm-up ended."""
    setup_s: Seconds | None = None
    """The time to build the workload. It includes imports if this was the process's first case."""
    first_step_s: Seconds | None = None
    """The time of the first step, which includes any compilation."""
    page_faults: Count | None = None
    """Page faults during the samples, summed over all ranks."""
    cpu_s: Seconds | None = None
    """CPU time during the samples, summed over all ranks."""
    helper_share: Amount | None = None
    """The CPU time of other threads and of child processes, as a share of the samples' time."""
    wait_share: Amount | None = None
    """The share of the samples' time that was spent asleep; null if the system does not say."""
    empty_step_ms: Amount | None = None
    """The time of a step that does nothing. It is measured only for very fast steps."""
    other_load: NonNegative | None = None
    """The number of cores that other programs kept busy during this side's samples."""
    spare_cores: Annotated[int, Schema(minimum=0, maximum=1e12)] | None = None
    """The number of cores that this side's threads left to other programs."""
    device_load: NonNegative | None = None
    """The share of the time in which other programs used the GPU, just before or after."""
    clock_mhz: Count | None = None
    """The GPU's median clock after a sample."""
    throttled_share: NonNegative | None = None
    """The share of the samples after which the GPU was slowing itself down."""


@dataclass(frozen=True, kw_only=True)
class Fault:
    """The reason why a side has no value."""

    message: str
    """The cause."""
    signature: str = ""
    """What failures of one cause have in common: the message without sizes, addresses or paths."""
    log: str = ""
    """The end of the worker's output."""


@dataclass(frozen=True, kw_only=True)
class Memory:
    """The largest rank's peak memory, once for each fresh process that ran only this case."""

    host_bytes: tuple[Count, ...] = ()
    """Resident memory, including the framework's own."""
    device_bytes: tuple[Count, ...] = ()
    """Memory allocated on the accelerator."""


@dataclass(frozen=True, kw_only=True)
class Figure:
    """A metric that was measured with a case, and is not judged."""

    name: str
    """The name that --metric takes."""
    value: Amount
    """The mean over the trials."""
    unit: str
    """The value's unit."""


@dataclass(frozen=True, kw_only=True)
class Part:
    """A phase or an operator of a step."""

    name: str
    """The name of the phase or operator."""
    baseline_ms: Amount
    """Its time in one of the baseline's steps."""
    candidate_ms: Amount
    """Its time in one of the candidate's steps."""


@dataclass(frozen=True, kw_only=True)
class Location:
    """A line of source code."""

    function: str
    """The function's name, after that of its class."""
    file: str
    """The path from the top of the repository or of the installed packages, or else the name."""
    line: Count
    """The line's number, counted from 1."""
    is_in_repository: bool = False
    """Whether this is a file of the candidate's revision."""


@dataclass(frozen=True, kw_only=True)
class FunctionTime:
    """A function that takes longer than it did."""

    location: Location
    """The candidate's line that gained the most time."""
    baseline_ms: Amount
    """Its time in one of the baseline's steps, without what is counted for other functions."""
    candidate_ms: Amount
    """The same in one of the candidate's steps."""
    is_edited: bool = False
    """Whether its source, or that of its class's constructor, differs between the sides."""
    constructor: Location | None = None
    """The first line that differs in that constructor, if the function itself is the same."""
    inside: Location | None = None
    """The place in a function that it calls where most of the added time is spent, if any."""


@dataclass(frozen=True, kw_only=True)
class Breakdown:
    """Where a slower case's time went. It comes from extra steps that the verdict does not use."""

    phases: tuple[Part, ...] = ()
    """Forward, backward and optimizer."""
    phase: str | None = None
    """The phase that holds most of the slowdown, if one clearly does."""
    operators: tuple[Part, ...] = ()
    """The operators that changed most."""
    operator: str | None = None
    """The operator that holds most of the slowdown, if one clearly does."""
    new_operators: tuple[Part, ...] = ()
    """The slowest operators that only the candidate calls."""
    gone_operators: tuple[Part, ...] = ()
    """The slowest operators that only the baseline calls."""
    functions: tuple[FunctionTime, ...] = ()
    """The functions that clearly take longer, with the likeliest cause first."""
    traces: tuple[str, ...] = ()
    """The paths of the saved traces."""


@dataclass(frozen=True, kw_only=True)
class Measurement:
    """One side of one case."""

    status: Status
    """How the measurement ended. In an incomplete result, `missing` means not measured yet."""
    value: Amount | None = None
    """The estimate, in `unit`. For a time, it is the mean per step."""
    unit: str = "ms"
    """The unit of values and samples, such as `ms`."""
    low: float | None = None
    """The lower end of the value's interval."""
    high: float | None = None
    """The upper end of the value's interval."""
    plain_mean: Amount | None = None
    """The mean of all the timed steps, with none capped."""
    first_step_s: Seconds | None = None
    """The first step's time: the median over trials."""
    compile_s: Seconds | None = None
    """The longest first step minus an ordinary step; null if nothing was compiled."""
    compilation: str = ""
    """How the step ran: an execution, `jit`, `optimized graph`, or for a function `as written`."""
    precision: str = ""
    """A module's dtype, or that of a function's floating-point inputs; empty if unknown."""
    device_ms: Amount | None = None
    """On an accelerator, the time that one step's kernels take, by the framework's profiler."""
    workload_hash: str | None = None
    """A hash of the workload's source on this side."""
    memory: Memory | None = None
    figures: tuple[Figure, ...] = ()
    """The other metrics of the same trials that are not cases."""
    trials: tuple[Trial, ...] = ()
    """The raw samples, by trial."""
    attempts: Count = 0
    """How often a trial was tried. One that failed on either side is not among the trials."""
    failures: Count = 0
    """How many of the attempts failed on this side."""
    last_failure: Fault | None = None
    """The latest failed attempt, as long as the side is not blamed for the failures."""
    fault: Fault | None = None


@dataclass(frozen=True, kw_only=True)
class Case:
    """A workload with every parameter fixed, measured and judged."""

    id: Annotated[str, Schema(minLength=1)]
    """The workload and its sorted key=value parameters."""
    alias: str | None = None
    """For an imported case, the id with every column that could be a setting, if that differs."""
    workload: str = ""
    """The workload's name."""
    params: dict[str, ParamValue] = field(default_factory=dict)
    """The case's parameters. Batch size is per rank."""
    metric: Metric = Metric()
    machine: str | None = None
    """A key of the result's `machines`."""
    verdict: Verdict | None = None
    """What the data says; null for a measured case of a `run`."""
    confirmed: bool = False
    """Whether the verdict is based on a confidence interval."""
    stands_out: bool | None = None
    """For a slower or faster case of a diff, whether the change is more than noise."""
    failure: Failure | None = None
    """For a `failed` verdict, which side failed and whether that was expected."""
    known_failure: str | None = None
    """The reason given for the candidate's failure, if it is listed as known."""
    mute: str | None = None
    """Why the case's gates are not enforced, and until when."""
    same_work: SameWork = "unchecked"
    """Whether the sides did the same work."""
    same_work_policy: SameWorkPolicy = "require"
    """What happens if the sides did different work."""
    same_work_notes: tuple[str, ...] = ()
    """What differed, or why it could not be checked."""
    marker: Marker | None = None
    """The worst of the gates' markers, and at best `unsure` if the sides' outputs differ; null if
    there is no gate."""
    gates: tuple[Gate, ...] = ()
    """The limits that this case must meet."""
    relative_speed: Interval | None = None
    """The candidate's speed relative to the baseline's; null without two usable values."""
    timing: Literal["shared", "turns"] | None = None
    """Which samples the relative speed comes from."""
    why_turns: str | None = None
    """Why the samples from a shared core were not used, if they were wanted."""
    baseline: Measurement | None
    """The baseline's measurement; null in a `run`."""
    candidate: Measurement
    """The candidate's measurement."""
    breakdown: Breakdown | None = None
    trial_s: Seconds | None = None
    """The wall time that one more trial of this case would take."""
    settle_s: Seconds | None = None
    """For an undecided case, how much more time would probably decide it; null if none would."""
    warnings: tuple[Notice, ...] = ()
    """Warnings about this case."""


@dataclass(frozen=True, kw_only=True)
class Revision:
    """The state of the user's repository that a side was built from."""

    commit: str
    """The commit's full hash."""
    changes: str | None = None
    """A hash of the uncommitted changes, if there are any."""
    imports: dict[str, str] = field(default_factory=dict)
    """Each top-level module that the side imported from its own build, and its file."""


@dataclass(frozen=True, kw_only=True)
class Side:
    """A target, and what its worker really imported."""

    target: str
    """The target as the user typed it."""
    origin: str = ""
    """Where the target came from, in words."""
    pin: str = ""
    """The exact version that speedstats installed, or `sha256` and the start of a wheel's hash."""
    framework: str | None = None
    """The framework's name, such as `torch` or `oneflow`; null for an interpreter with none."""
    version: str | None = None
    """The framework's version."""
    commit: str | None = None
    """The commit that the framework was built from."""
    path: str | None = None
    """Where the framework was imported from."""
    python: str | None = None
    """The interpreter's path."""
    python_version: str | None = None
    """The interpreter's version."""
    driver: str | None = None
    """The accelerator's driver or runtime version."""
    libraries: dict[str, str] = field(default_factory=dict)
    """The versions of CUDA, cuDNN and the like, if the framework sees an accelerator."""
    execution: Execution = "eager"
    """How modules ran: `compile` is torch.compile, and `graph` is nn.Graph."""
    threads: PositiveCount | None = None
    """The number of threads for each rank when the process started."""
    env: dict[str, str] = field(default_factory=dict)
    """The environment variables that the user set for this side, with secrets masked."""
    settings: dict[str, str] = field(default_factory=dict)
    """What was set for one side and not for the cases: `workload`, `dtype`, `threads`,
    `compile_mode`, `packages`, and the workload's own parameters."""
    env_digest: str = ""
    """A short hash of the values that were masked in `env` and `settings`; empty if none were."""
    revision: Revision | None = None
    fault: Fault | None = None
    """Why the target could not be built."""

    def __post_init__(self) -> None:
        # A stored result may have its pin only in `origin`, before any list of added packages.
        # Doing this here covers every reader: files, the history and the service's queue.
        installed = self.origin.partition(", with ")[0]
        if not self.pin and (found := re.search(r"==(\S+)$|(sha256 \w+)", installed)):
            object.__setattr__(self, "pin", found[1] or found[2])


@dataclass(frozen=True, kw_only=True)
class Accelerator:
    """One rank's GPU."""

    name: str
    """The GPU's name."""
    uuid: str
    """The id by which its driver knows it."""


@dataclass(frozen=True, kw_only=True)
class Machine:
    """A machine that cases ran on."""

    host: str
    """The host name."""
    system: str = ""
    """The operating system."""
    cpu: str = ""
    """The processor's name."""
    cores: PositiveCount | None = None
    """The number of cores that the run was allowed to use."""
    memory_bytes: Count | None = None
    """The size of the main memory."""
    accelerator: str | None = None
    """The accelerator's name."""
    gpus: tuple[Accelerator, ...] = ()
    """The GPU of each rank, if NVML could tell."""
    driver: str | None = None
    """The version of NVIDIA's driver, if a case ran on its GPU."""


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How the run was measured and judged."""

    tolerance: Amount = 0.03
    """A fraction t: speeds from 1/(1+t) to 1+t count as the same."""
    confidence: Annotated[float, Schema(exclusiveMinimum=0, exclusiveMaximum=1)] = 0.99
    """One minus the chance that a report fails or passes wrongly."""
    indifference: Annotated[float, Schema(minimum=0, maximum=1)] = 0
    """The share of the tolerance that an interval must rule out for `slower` or `faster`."""
    strict: bool = False
    """Whether an unsure gate fails the run."""
    forgive: Count = 0
    """How many enforced gates may fail without failing the run."""
    memory_limit_bytes: Count | None = None
    """The host memory that one side's processes were allowed to use."""
    allocator: Allocator | None = None
    """The memory allocator's setting in the workers."""
    timing: Timing | None = None
    """The timing that was asked for."""
    loop: Loop | None = None
    """How steps ran on an accelerator. With a case on one, null means `classic`."""
    tf32: Tf32 | None = None
    """Whether float32 could use TF32 on an accelerator. `default` leaves it to each framework."""
    threads: PositiveCount | None = None
    """Threads for each rank, if the user set them or they were limited on a busy machine."""
    budget_s: Seconds | None = None
    """The time allowed for the run."""
    timeout_s: Seconds | None = None
    """The time allowed for one reply from a worker."""
    trials: PositiveCount | None = None
    """The number of trials, if the user fixed it; null when the stopping rule decided."""
    steps: PositiveCount | None = None
    """Steps per trial, if the user fixed them."""
    warmup: PositiveCount | None = None
    """The minimum number of warm-up steps, if the user gave one."""
    seed: int | None = None
    """The seed for the random order of the sides."""


@dataclass(frozen=True, kw_only=True)
class PlanSummary:
    """What was planned."""

    hash: str
    """A hash of the planned cases."""
    size: Count
    """The number of cases that share the report's error rate."""
    shard: ShardNumber | None = None
    """If the result holds only one shard of the cases, its number, counted from 1."""
    shards: ShardNumber | None = None
    """The total number of shards."""


@dataclass(frozen=True, kw_only=True)
class Cause:
    """Axis values that the changed cases share more often than chance would explain."""

    change: Change
    """What happened to the cases."""
    where: dict[str, ParamValue]
    """The values, by axis."""
    cases: tuple[str, ...]
    """The ids of the cases that changed."""
    among: Count
    """How many cases have those values and could have changed in this way."""


@dataclass(frozen=True, kw_only=True)
class Noise:
    """The noise that a diff's own cases show. The figures are logarithms of relative speeds."""

    cases: Count
    """The number of cases that the noise was estimated from."""
    shift: Annotated[float, Schema(minimum=-200, maximum=200)]
    """The median."""
    spread: Annotated[float, Schema(minimum=0, maximum=200)]
    """A robust standard deviation."""
    bound: Annotated[float, Schema(minimum=0, maximum=200)]
    """The largest change in a single case that noise can explain, given the number of cases."""
    is_two_way: bool = False
    """Whether changes beyond the tolerance go both ways, as noise does."""


@dataclass(frozen=True, kw_only=True)
class Columns:
    """How a table was read. The cases themselves give the metrics."""

    names: tuple[str, ...]
    """The titles of the columns that name a case."""
    ignored: tuple[str, ...] = ()
    """The titles of the columns that were not used, and any rows of totals."""
    differing: tuple[str, ...] = ()
    """The ignored columns that were taken for measurements, only because their values differ."""


@dataclass(frozen=True, kw_only=True)
class Result:
    """What one run measured and concluded. Readers ignore fields that they do not know."""

    format_version: Annotated[int, Schema(const=FORMAT_VERSION), REQUIRED] = FORMAT_VERSION
    """The version rises only when an older reader would misread the file."""
    kind: Kind
    """The command that made the result. A `run` has one side, the candidate."""
    outcome: Outcome
    """`pass`: no enforced gate failed. `fail`: one did. `error`: a new failure, a mismatch, an
    incomplete run or no usable case."""
    complete: bool
    """False while the run goes on, and after an interruption."""
    run_id: str = ""
    """A unique id of this run."""
    started_at: Annotated[str, Schema(pattern=_TIMESTAMP)] = ""
    """The start time in ISO 8601, in UTC; empty if unknown."""
    duration_s: Seconds | None = None
    """Wall time so far, without installation."""
    speedstats_version: str = ""
    """The version that wrote the file."""
    command: str = ""
    """A shell command that repeats the run."""
    suite: str | None = None
    """The suite that was run, if any."""
    meta: dict[str, str] = field(default_factory=dict)
    """What the user gave with --meta."""
    plan: PlanSummary | None = None
    settings: Settings = Settings()
    baseline: Side | None = None
    """The target compared against; null in a `run`."""
    candidate: Side | None = None
    """The target under test."""
    machines: dict[str, Machine] = field(default_factory=dict)
    """The machines used, under the keys that cases refer to."""
    warnings: tuple[Notice, ...] = ()
    """Warnings about the whole run."""
    skipped: str | None = None
    """Why nothing had to be measured. The result then has no cases, and passes."""
    geometric_mean: Interval | None = None
    """Of the relative speeds of the times and rates that both sides have; null for under two."""
    columns: Columns | None = None
    noise: Noise | None = None
    causes: tuple[Cause, ...] = ()
    """What the slower, faster, removed or failed cases have in common."""
    cases: tuple[Case, ...]
    """One entry for each case."""
