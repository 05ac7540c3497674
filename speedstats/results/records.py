"""The records of a result. They map one to one onto `schemas/result.schema.json`."""

from dataclasses import dataclass, field
from typing import Literal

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
Allocator = Literal["steady", "system"]
Timing = Literal["auto", "shared", "turns"]
GateKind = Literal["not_slower", "min_speed", "max_time", "max_memory"]
Change = Literal["slower", "faster", "removed", "failed"]
ParamValue = str | int | float | bool

FAILED_STATUSES: frozenset[Status] = frozenset({"oom", "timeout", "crashed", "error"})
STATUS_METRIC = "status"
"""The metric of an imported case that only passes or fails."""


@dataclass(frozen=True, kw_only=True)
class Notice:
    """A warning: what was seen with its likely cause, and what to try."""

    code: str
    message: str
    remedy: str = ""


@dataclass(frozen=True, kw_only=True)
class Interval:
    estimate: float
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True, kw_only=True)
class Metric:
    name: str = "time"
    better: Literal["lower", "higher"] = "lower"


@dataclass(frozen=True, kw_only=True)
class Gate:
    """`not_slower` is the default gate, and its limit is the tolerance. `max_time` is in ms, and
    `max_memory` in bytes."""

    kind: GateKind
    limit: float
    enforced: bool
    marker: Marker = "unsure"


@dataclass(frozen=True, kw_only=True)
class Trial:
    """What one fresh set of processes measured of one case, on one side."""

    samples: tuple[float, ...]
    """Time per step in the measurement's unit: the slowest rank's, in the order taken."""
    shared_samples: tuple[float, ...] = ()
    """The side's own time per step while both sides ran at once on one core."""
    steps_per_sample: int = 1
    is_long: bool = False
    """Whether it went as far as one trial must before its case may stop."""
    warmup_samples: tuple[float, ...] = ()
    """Time per step before the samples, from the first step on."""
    warmup_blocks: tuple[int, ...] = ()
    """The number of steps in each of those."""
    warmup_steps: int = 0
    warmup_settled: bool = True
    setup_s: float | None = None
    """Building the workload, imports included when it was a process's first case."""
    first_step_s: float | None = None
    """The first step, which holds compilation where there is any."""
    page_faults: int | None = None
    """Over the samples and all ranks, like `cpu_s`."""
    cpu_s: float | None = None
    helper_share: float | None = None
    """The CPU time of other threads and of child processes, as a share of the samples' time."""
    wait_share: float | None = None
    """The share of the samples' time that was spent asleep, where the system tells."""
    empty_step_ms: float | None = None
    """What a step that does nothing takes. It is measured only for very fast steps."""
    other_load: float | None = None
    """Cores that other programs kept busy during this side's samples."""
    spare_cores: int | None = None
    """Those that this side's threads left to other programs."""


@dataclass(frozen=True, kw_only=True)
class Fault:
    """Why a side has no value."""

    message: str
    signature: str = ""
    """What failures of one cause have in common: the message without sizes, addresses or paths."""
    log: str = ""
    """The end of the worker's output."""


@dataclass(frozen=True, kw_only=True)
class Memory:
    """The largest rank's peaks, one for each fresh process that ran only this case."""

    host_bytes: tuple[int, ...] = ()
    device_bytes: tuple[int, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Part:
    """A phase or an operator, and its time in one step."""

    name: str
    baseline_ms: float
    candidate_ms: float


@dataclass(frozen=True, kw_only=True)
class Breakdown:
    """Where a slower case's time went, from steps that its verdict does not count."""

    phases: tuple[Part, ...] = ()
    phase: str | None = None
    """The one that holds most of the slowdown, if one clearly does."""
    operators: tuple[Part, ...] = ()
    """Those that changed most."""
    operator: str | None = None
    traces: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Measurement:
    """One side of one case."""

    status: Status
    value: float | None = None
    unit: str = "ms"
    low: float | None = None
    high: float | None = None
    plain_mean: float | None = None
    """The mean with no sample capped."""
    first_step_s: float | None = None
    """The median over trials."""
    compile_s: float | None = None
    """The longest first step less an ordinary step; null for eager execution."""
    workload_hash: str | None = None
    memory: Memory | None = None
    trials: tuple[Trial, ...] = ()
    attempts: int = 0
    """How often a trial was tried. One that failed on either side is not among the trials."""
    failures: int = 0
    """How many of the attempts failed on this side."""
    last_failure: Fault | None = None
    """The latest of those, while the side is not blamed for them."""
    fault: Fault | None = None


@dataclass(frozen=True, kw_only=True)
class Case:
    id: str
    workload: str = ""
    params: dict[str, ParamValue] = field(default_factory=dict)
    metric: Metric = Metric()
    machine: str | None = None
    """A key of the result's `machines`."""
    verdict: Verdict | None = None
    confirmed: bool = False
    stands_out: bool | None = None
    """For a slower or faster case of a diff, whether the change is more than noise."""
    failure: Failure | None = None
    known_failure: str | None = None
    """The reason given for the candidate's failure, if it is listed as known."""
    mute: str | None = None
    """Why its gates are not enforced, and until when."""
    same_work: SameWork = "unchecked"
    same_work_policy: SameWorkPolicy = "require"
    same_work_notes: tuple[str, ...] = ()
    """What differed, or why it could not be checked."""
    marker: Marker | None = None
    gates: tuple[Gate, ...] = ()
    relative_speed: Interval | None = None
    timing: Literal["shared", "turns"] | None = None
    """Which samples the relative speed comes from."""
    why_turns: str | None = None
    """Why a shared core does not decide, where one was wanted."""
    baseline: Measurement | None
    candidate: Measurement
    breakdown: Breakdown | None = None
    trial_s: float | None = None
    """The wall time that one more trial of this case would take."""
    settle_s: float | None = None
    """For an open case, how much more time would probably settle it; null if none would."""
    warnings: tuple[Notice, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Revision:
    """The state of the user's repository that a side was built from."""

    commit: str
    changes: str | None = None
    """A hash of the uncommitted changes, if there are any."""
    imports: dict[str, str] = field(default_factory=dict)
    """Each top-level module that the side imported from its own build, and its file."""


@dataclass(frozen=True, kw_only=True)
class Side:
    """A target, and what its worker really imported."""

    target: str
    """As the user typed it."""
    origin: str = ""
    """Where it came from, in words."""
    framework: str | None = None
    """`torch`, `oneflow`, or null for an interpreter with neither."""
    version: str | None = None
    commit: str | None = None
    path: str | None = None
    python: str | None = None
    python_version: str | None = None
    driver: str | None = None
    execution: Execution = "eager"
    threads: int | None = None
    """Per rank, as the process started."""
    env: dict[str, str] = field(default_factory=dict)
    """The variables that the user set for this side."""
    revision: Revision | None = None
    fault: Fault | None = None
    """Why it could not be built."""


@dataclass(frozen=True, kw_only=True)
class Machine:
    host: str
    system: str = ""
    cpu: str = ""
    cores: int | None = None
    """Those that this run was allowed to use."""
    memory_bytes: int | None = None
    accelerator: str | None = None


@dataclass(frozen=True, kw_only=True)
class Settings:
    tolerance: float = 0.03
    confidence: float = 0.99
    indifference: float = 0
    """The share of the tolerance that an interval must rule out for `slower` or `faster`."""
    strict: bool = False
    forgive: int = 0
    """How many enforced gates may fail without failing the run."""
    memory_limit_bytes: int | None = None
    allocator: Allocator | None = None
    timing: Timing | None = None
    threads: int | None = None
    """For each rank, where the user or a crowded machine set it."""
    budget_s: float | None = None
    timeout_s: float | None = None
    trials: int | None = None
    """A count fixed by the user; null when the stopping rule decided."""
    steps: int | None = None
    warmup: int | None = None
    seed: int | None = None


@dataclass(frozen=True, kw_only=True)
class PlanSummary:
    hash: str
    size: int
    """The number of cases that share the report's error rate."""
    shard: int | None = None
    """From 1, where the result holds only a part of them."""
    shards: int | None = None


@dataclass(frozen=True, kw_only=True)
class Cause:
    """Axis values that more of the changed cases share than chance would give."""

    change: Change
    where: dict[str, ParamValue]
    cases: tuple[str, ...]
    """The ids of those that changed."""
    among: int
    """How many cases have those values and could have changed so."""


@dataclass(frozen=True, kw_only=True)
class Noise:
    """What a diff's own cases show of it. The figures are logarithms of relative speeds."""

    cases: int
    shift: float
    """The median."""
    spread: float
    """A robust standard deviation."""
    bound: float
    """The largest change that it explains in any one of that many cases."""
    is_two_way: bool = False
    """Whether changes beyond the tolerance go both ways, as noise does."""


@dataclass(frozen=True, kw_only=True)
class Result:
    format_version: int = FORMAT_VERSION
    kind: Kind
    outcome: Outcome
    complete: bool
    run_id: str = ""
    started_at: str = ""
    """ISO 8601, in UTC."""
    duration_s: float | None = None
    speedstats_version: str = ""
    command: str = ""
    """A shell command that repeats the run."""
    suite: str | None = None
    meta: dict[str, str] = field(default_factory=dict)
    """What the user gave with --meta."""
    plan: PlanSummary | None = None
    settings: Settings = Settings()
    baseline: Side | None = None
    candidate: Side | None = None
    machines: dict[str, Machine] = field(default_factory=dict)
    warnings: tuple[Notice, ...] = ()
    noise: Noise | None = None
    causes: tuple[Cause, ...] = ()
    cases: tuple[Case, ...]
