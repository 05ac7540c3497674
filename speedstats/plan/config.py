"""What speedstats.toml holds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

from speedstats.plan.axes import Matrix
from speedstats.plan.options import SideOptions
from speedstats.results.records import GateKind
from speedstats.targets.builds import BuildSettings


@dataclass(frozen=True, kw_only=True)
class GateRule:
    where: Matrix
    limits: Mapping[GateKind, float]
    enforce: bool | None = None
    ungated: bool = False


@dataclass(frozen=True, kw_only=True)
class Suite:
    name: str | None = None
    matrix: Matrix = field(default_factory=dict)
    exclude: tuple[Matrix, ...] = ()
    include: tuple[Matrix, ...] = ()
    gates: tuple[GateRule, ...] = ()
    forgive: int = 0
    tolerance: float | None = None
    budget_s: float | None = None
    memory: bool = False
    is_built_in: bool = False


@dataclass(frozen=True, kw_only=True)
class KnownFailure:
    where: Matrix
    status: str | None = None
    signature: str = ""
    reason: str


@dataclass(frozen=True, kw_only=True)
class Mute:
    where: Matrix
    reason: str
    until: date


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """One that the service runs. By default, a pull request's head against its merge base."""

    name: str = "Against the merge base"
    baseline: str | None = None
    candidate: str | None = None
    suite: str | None = None


@dataclass(frozen=True, kw_only=True)
class PullRequests:
    """An empty name switches a label off."""

    check: bool = True
    remove_label: str = "automerge"
    binding_label: str = "speed-binding"
    accept_label: str = "speed-accepted"
    comparisons: tuple[Comparison, ...] = (Comparison(),)


@dataclass(frozen=True, kw_only=True)
class Owner:
    where: Matrix
    notify: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Signals:
    owners: tuple[Owner, ...] = ()
    commits_url: str = ""
    max_new_issues: int = 3
    remeasure: str = ""
    """A shell command."""
    remeasure_timeout_s: float = 7200


@dataclass(frozen=True, kw_only=True)
class Nightly:
    reference: str
    builds: tuple[str, ...]
    python: tuple[str, ...] = ()
    indexes: tuple[str, ...] = ()
    package: str = "torch"
    suite: str | None = None


@dataclass(frozen=True, kw_only=True)
class Config:
    path: Path | None = None
    baseline: str | None = None
    candidate: str | None = None
    suite: str | None = None
    threads: int | None = None
    build: BuildSettings = field(default_factory=BuildSettings)
    targets: Mapping[str, SideOptions] = field(default_factory=dict)
    suites: Mapping[str, Suite] = field(default_factory=dict)
    known_failures: tuple[KnownFailure, ...] = ()
    mutes: tuple[Mute, ...] = ()
    pull_requests: PullRequests = PullRequests()
    signal: Signals = Signals()
    nightly: Nightly | None = None

    @property
    def folder(self) -> Path:
        """What its paths, and those in cases' ids, are relative to."""
        return self.path.parent if self.path else Path.cwd()
