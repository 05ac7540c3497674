"""What the user asked for."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from speedstats.plan.axes import Matrix
from speedstats.results.records import (
    Allocator,
    CompileMode,
    Dtype,
    Execution,
    Loop,
    ParamValue,
    PlanSummary,
    SameWorkPolicy,
    Tf32,
    Timing,
)

Device = Literal["cpu", "cuda", "xpu", "mps"]

DEFAULT_BUDGET_S = 600.0
DEFAULT_TOLERANCE = 0.03


@dataclass(frozen=True, kw_only=True)
class SideOptions:
    target: str | None = None
    env: Mapping[str, str] = field(default_factory=dict)
    execution: Execution | None = None
    framework: str | None = None
    packages: tuple[str, ...] = ()
    index_url: str | None = None
    python: str | None = None
    workload: str | None = None
    dtype: Dtype | None = None
    threads: int | None = None
    compile_mode: CompileMode | None = None
    params: Mapping[str, ParamValue] = field(default_factory=dict)
    injected_slowdown: float = 0
    """For a calibration: this side spins for that share of each sample's time."""

    @property
    def overrides(self) -> dict[str, ParamValue]:
        """This side's workload gets these values in place of the case's."""
        named = {"dtype": self.dtype, "compile_mode": self.compile_mode}
        return {**{key: value for key, value in named.items() if value}, **self.params}


@dataclass(frozen=True, kw_only=True)
class Options:
    workloads: tuple[str, ...] = ()
    baseline: SideOptions | None = SideOptions()
    """This is None when the candidate is measured alone."""
    candidate: SideOptions = SideOptions()
    install: bool = True

    config: Path | None = None
    """If this is None, the nearest configuration file is used."""
    suite: str | None = None
    axes: Matrix = field(default_factory=dict)
    """These axes replace the suite's."""
    params: frozenset[str] = frozenset()
    """The names of those axes that are the workload's own parameters."""
    filters: tuple[str, ...] = ()
    only: frozenset[str] | None = None
    """The ids of the cases to run."""
    plan: PlanSummary | None = None
    """The plan of the whole suite, if `only` is one node's part of it."""
    skips_untouched: bool = True
    """Whether a workload is skipped if none of its listed paths has changed."""
    shard: tuple[int, int] | None = None
    """This shard's number, counted from 1, and the number of shards."""
    ray: str | None = None
    """A cluster's address."""

    metrics: tuple[str, ...] = ()
    better: Mapping[str, Literal["lower", "higher"]] = field(default_factory=dict)
    extract: tuple[str, ...] = ()
    read_stdout: bool = False
    keys: tuple[str, ...] = ()
    startup: bool = False

    same_work: SameWorkPolicy | None = None
    tolerance: float | None = None
    min_speed: float | None = None
    max_time_ms: float | None = None
    max_memory_bytes: int | None = None
    check: bool = False
    strict: bool = False

    budget_s: float | None = None
    timeout_s: float = 300.0
    trials: int | None = None
    steps: int | None = None
    warmup: int | None = None
    allocator: Allocator = "steady"
    timing: Timing = "auto"
    loop: Loop | None = None
    tf32: Tf32 | None = None
    threads: int | None = None
    seed: int | None = None
    verbose: bool = False

    memory: bool = False
    memory_limit_bytes: int | None = None
    find_batch_size: bool = False
    profile: bool = False
    traces: Path = Path("speedstats-traces")

    out: Path | None = None
    resume: bool = False
    meta: Mapping[str, str] = field(default_factory=dict)
    command: str = ""
    """A shell command that repeats the run."""
