"""What the user asked for."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from speedstats.results.records import Allocator, Execution, SameWorkPolicy

Device = Literal["cpu", "cuda", "xpu", "mps"]
Mode = Literal["training", "inference"]

DEFAULT_BUDGET_S = 600.0


@dataclass(frozen=True, kw_only=True)
class SideOptions:
    target: str | None = None
    env: Mapping[str, str] = field(default_factory=dict)
    execution: Execution | None = None
    framework: str | None = None
    injected_slowdown: float = 0
    """For a calibration: this side spins for that share of each sample's time."""


@dataclass(frozen=True, kw_only=True)
class Options:
    workloads: tuple[str, ...] = ()
    baseline: SideOptions | None = SideOptions()
    """None to measure the candidate alone."""
    candidate: SideOptions = SideOptions()
    install: bool = True

    world_sizes: tuple[int, ...] = (1,)
    batch_sizes: tuple[int, ...] = ()
    image_size: int | None = None
    input_shape: tuple[int, ...] | None = None
    device: Device | None = None
    mode: Mode = "training"
    broadcast_buffers: bool = True

    same_work: SameWorkPolicy | None = None
    tolerance: float = 0.03
    min_speed: float | None = None
    max_time_ms: float | None = None
    check: bool = False
    strict: bool = False

    budget_s: float | None = None
    """None for the default, which is no limit when the trials are counted out."""
    timeout_s: float = 300.0
    trials: int | None = None
    steps: int | None = None
    warmup: int | None = None
    allocator: Allocator = "steady"
    seed: int | None = None

    out: Path | None = None
    command: str = ""
    """A shell command that repeats the run."""

    @property
    def effective_budget_s(self) -> float | None:
        return self.budget_s or (None if self.trials else DEFAULT_BUDGET_S)
