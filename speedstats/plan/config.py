"""The records of speedstats.toml.

A field is all that a key needs: `config_file.py` reads the file by these types, and
`schemas/config.schema.json` is generated from them. After a change, run
`python schemas/generate.py`. A field's docstring is shown to the user who gives it a bad value.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Annotated, Literal

from speedstats.frameworks import FRAMEWORKS
from speedstats.plan.config_values import (
    AxisTable,
    BaseUrl,
    Date,
    DurationMs,
    DurationS,
    Extraction,
    Index,
    Label,
    Mention,
    Package,
    Percentage,
    PythonVersion,
    SideParamName,
    SizeBytes,
    Text,
    Where,
    WorkloadText,
)
from speedstats.plan.options import SideOptions
from speedstats.plan.workloads import OUT
from speedstats.results.annotations import (
    NOT_IN_FILE,
    ONE_OR_MORE,
    REQUIRED,
    Key,
    Schema,
    WrittenAs,
)
from speedstats.results.records import CompileMode, Dtype, Execution, GateKind, Loop, ParamValue
from speedstats.targets.build_settings import BuildSettings


@dataclass(frozen=True, kw_only=True)
class Build:
    """How . and git:REV are built."""

    command: Text | None = None
    """A shell command, run in the checkout with its environment active. By default the project is
    installed."""
    base: Text | None = None
    """The target whose framework both sides share. By default it follows the project's
    requirements."""
    packages: tuple[Package, ...] = ()
    """Pip requirements to add. They never replace the framework."""
    python: PythonVersion | None = None
    """The Python version for a project that needs no base, such as 3.12."""
    locked: bool = True
    """Whether to install the versions in uv.lock, pylock.toml or poetry.lock."""

    def settings(self) -> BuildSettings:
        return BuildSettings(**asdict(self))


@dataclass(frozen=True, kw_only=True)
class Target:
    """A target and its settings."""

    target: Annotated[Text, Key("spec")]
    """The target, written as for --candidate."""
    python: PythonVersion | None = None
    """The Python version to install a requirement on, such as 3.12."""
    index_url: Text | None = None
    """The package index to install a requirement from."""
    packages: tuple[Package, ...] = ()
    """Pip requirements to add. They never replace the framework."""
    env: Mapping[str, str] = field(default_factory=dict)
    """Environment variables."""
    execution: Execution | None = None
    """How the target runs a module."""
    framework: Annotated[str, Schema(enum=list(FRAMEWORKS))] | None = None
    """The framework to measure, if the target has more than one."""
    dtype: Dtype | None = None
    """The type that the target computes in, whatever the case's is."""
    threads: Annotated[int, Schema(minimum=1, maximum=4096)] | None = None
    """The target's threads for each rank."""
    compile_mode: CompileMode | None = None
    """The mode of torch.compile."""
    params: Mapping[SideParamName, ParamValue] = field(default_factory=dict)
    """Values that the target's workload reads from its case."""

    def options(self) -> SideOptions:
        return SideOptions(**asdict(self))


@dataclass(frozen=True, kw_only=True)
class GateRule:
    """Limits for the cases that match."""

    where: Where = field(default_factory=dict)
    min_speed: Annotated[float, Schema(minimum=1e-6, maximum=1e6)] | None = None
    """The lowest relative speed allowed. It replaces the default gate."""
    max_time_ms: Annotated[DurationMs | None, Key("max_time")] = None
    """The longest step time allowed for the candidate, such as 136.3ms."""
    max_memory_bytes: Annotated[SizeBytes | None, Key("max_memory")] = None
    """The highest peak memory allowed for the candidate, such as 2GiB."""
    enforce: bool | None = None
    """False makes these limits advisory. Without a limit, it applies to the gates that the cases
    have so far."""
    ungated: bool = False
    """True removes the gates that the cases have so far."""

    @property
    def limits(self) -> Mapping[GateKind, float]:
        limits: dict[GateKind, float | None] = {
            "min_speed": self.min_speed,
            "max_time": self.max_time_ms,
            "max_memory": self.max_memory_bytes,
        }
        return {kind: limit for kind, limit in limits.items() if limit is not None}


@dataclass(frozen=True, kw_only=True)
class Suite:
    """A matrix of cases with their gates."""

    name: Annotated[str | None, NOT_IN_FILE] = None
    is_built_in: Annotated[bool, NOT_IN_FILE] = False
    matrix: AxisTable = field(default_factory=dict)
    exclude: tuple[Where, ...] = ()
    """Cases to leave out of the matrix."""
    include: tuple[AxisTable, ...] = ()
    """More cases: the matrix again, with these axes replaced."""
    gates: tuple[GateRule, ...] = ()
    """Limits for the cases. A later one overrides an earlier one."""
    forgive: Annotated[int, Schema(minimum=0, maximum=100_000)] = 0
    """How many enforced gates may fail without failing the run."""
    tolerance: Percentage | None = None
    """The largest change that counts as the same speed, such as 3%."""
    budget_s: Annotated[DurationS | None, Key("budget")] = None
    """The time allowed for a run, such as 10m."""
    loop: Loop | None = None
    """How steps run on an accelerator, as for --loop."""
    accelerator_batch_size: Annotated[int, Schema(minimum=1, maximum=2**20)] | None = None
    """On an accelerator, this replaces the matrix's batch size."""
    memory: bool = False
    """Whether to measure peak memory."""
    startup: bool = False
    """Whether to time the imports, the first step and compilation too."""
    metrics: Annotated[tuple[Text, ...], Key("metric"), ONE_OR_MORE] = ()
    """The metrics to judge, as for --metric."""
    better: Mapping[str, Literal["lower", "higher"]] = field(default_factory=dict)
    """The direction that is better, by metric."""
    paths: tuple[Text, ...] = ()
    """A list of patterns, such as src/**. The suite is skipped if no such file has changed."""


@dataclass(frozen=True, kw_only=True)
class Command:
    """A shell command, which the workload cmd:NAME runs in this file's folder."""

    run: Text
    """The command. {out} in it is a path to which it writes its results."""
    extract: Annotated[tuple[Extraction, ...], ONE_OR_MORE] = ()
    """Numbers to take from its output, each as NAME=PATTERN."""
    read_stdout: bool = False
    """Whether it prints its results, in a format that diff reads."""
    keys: Annotated[tuple[Text, ...], Key("key"), ONE_OR_MORE] = ()
    """The columns that name a case, as for --key."""
    metrics: Annotated[tuple[Text, ...], Key("metric"), ONE_OR_MORE] = ()
    """The metrics to judge, as for --metric."""
    better: Mapping[str, Literal["lower", "higher"]] = field(default_factory=dict)
    """The direction that is better, by metric."""

    @property
    def has_results(self) -> bool:
        return self.read_stdout or OUT in self.run


@dataclass(frozen=True, kw_only=True)
class KnownFailure:
    """A failure that is expected."""

    where: Where
    status: Literal["oom", "timeout", "crashed", "error", "unsupported"] | None = None
    """Only failures of this kind match."""
    signature: Text = ""
    """Only failures whose signature contains this text match."""
    reason: Text
    """Why the cases fail."""


@dataclass(frozen=True, kw_only=True)
class Mute:
    """A period in which some cases' gates are not enforced."""

    where: Where
    reason: Text
    """Why the gates are muted."""
    until: Date
    """The last day of the mute, in UTC."""


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """Two sides and a suite, which the service runs for a pull request."""

    name: Annotated[Text, Schema(maxLength=100), REQUIRED] = "Against the merge base"
    """The comparison's heading in the comment."""
    baseline: Text | None = None
    """A target. By default it is the merge base."""
    candidate: Text | None = None
    """A target. By default it is the pull request's commit."""
    suite: Text | None = None
    """The suite to run. By default it is the configuration's suite."""


@dataclass(frozen=True, kw_only=True)
class PullRequests:
    """What the bot does on a pull request. It is read from the base branch."""

    check: bool = True
    """Whether the service enforces the default gate, as --check does."""
    remove_label: Label = "automerge"
    """The label to remove when an enforced gate fails. Empty for none."""
    binding_label: Label = "speed-binding"
    """The label that makes every gate enforced. Empty for none."""
    accept_label: Label = "speed-accepted"
    """The label that accepts a slowdown until the next push. Empty for none."""
    comparisons: Annotated[tuple[Comparison, ...], Schema(minItems=1, maxItems=10)] = (
        Comparison(),
    )
    """What the service runs."""


@dataclass(frozen=True, kw_only=True)
class Owner:
    """People or teams, and their cases."""

    where: Where = field(default_factory=dict)
    notify: Annotated[tuple[Mention, ...], Schema(maxItems=50)]
    """A list of mentions."""


@dataclass(frozen=True, kw_only=True)
class Signal:
    """How regression issues are filed."""

    owners: Annotated[tuple[Owner, ...], Schema(maxItems=200)] = ()
    """Whom to notify about which cases."""
    commits_url: BaseUrl = ""
    """The URL of the repository that the commits are in."""
    max_new_issues: Annotated[int, Schema(minimum=0, maximum=50)] = 3
    """The largest number of issues that one result may open."""
    remeasure: Text = ""
    """A shell command that measures the suspected cases again."""
    remeasure_timeout_s: Annotated[DurationS, Key("remeasure_timeout")] = 7200.0
    """The time allowed for that command, such as 2h."""


@dataclass(frozen=True, kw_only=True)
class Nightly:
    """A matrix of targets, each measured against the reference."""

    reference: Text
    """A version, or any target that stays the same."""
    builds: Annotated[tuple[Text, ...], Schema(minItems=1, maxItems=20, uniqueItems=True)]
    """Each build is a channel (nightly, test or stable), a version, or any target."""
    python: Annotated[
        tuple[Annotated[PythonVersion, Schema(description='Write it like "3.12".')], ...],
        Schema(maxItems=10, uniqueItems=True),
    ] = ()
    """Python versions in quotes, such as "3.12"."""
    indexes: Annotated[tuple[Index, ...], Schema(maxItems=20, uniqueItems=True)] = ()
    """Each index is one of PyTorch's, such as cpu or cu130, or an index's URL."""
    package: Annotated[str, Schema(pattern="^[A-Za-z0-9][A-Za-z0-9._-]*$")] = "torch"
    """The package that the channels and versions refer to. By default it is torch."""
    suite: Text | None = None
    """The suite to run. By default it is the configuration's suite, or else nightly."""


@dataclass(frozen=True, kw_only=True)
class Diff:
    """How diff and history add read other tools' files."""

    keys: Annotated[tuple[Text, ...], Key("key"), ONE_OR_MORE] = ()
    """The columns that name a case, as for --key."""
    metrics: Annotated[tuple[Text, ...], Key("metric"), ONE_OR_MORE] = ()
    """The metrics to compare, as for --metric."""
    better: Mapping[str, Literal["lower", "higher"]] = field(default_factory=dict)
    """The direction that is better, by metric."""


NamedTarget = Annotated[SideOptions, WrittenAs(Target, Target.options)]


@dataclass(frozen=True, kw_only=True)
class Config:
    """speedstats.toml, or [tool.speedstats] in pyproject.toml."""

    path: Annotated[Path | None, NOT_IN_FILE] = None
    baseline: Text | None = None
    """The default baseline: a target, or the name of one."""
    candidate: Text | None = None
    """The default candidate."""
    suite: Text | None = None
    """The suite to run when neither a suite nor a workload is named."""
    threads: Annotated[int, Schema(minimum=1, maximum=4096)] | None = None
    """Threads for each rank. By default the ranks share all the cores."""
    build: Annotated[BuildSettings, WrittenAs(Build, Build.settings)] = field(
        default_factory=BuildSettings
    )
    targets: Mapping[str, NamedTarget] = field(default_factory=dict)
    """Targets by name."""
    suites: Mapping[str, Suite] = field(default_factory=dict)
    """Suites by name."""
    commands: Mapping[str, Command] = field(default_factory=dict)
    """Commands by name."""
    paths: Mapping[WorkloadText, tuple[Text, ...]] = field(default_factory=dict)
    """For a workload, a list of patterns. It is skipped if no such file has changed."""
    known_failures: tuple[KnownFailure, ...] = ()
    """Failures of the candidate that do not fail a run."""
    mutes: tuple[Mute, ...] = ()
    """Cases whose gates are not enforced for a while."""
    pull_requests: PullRequests = PullRequests()
    diff: Diff = field(default_factory=Diff)
    signal: Signal = Signal()
    nightly: Nightly | None = None

    @property
    def folder(self) -> Path:
        """The folder that paths in the configuration and in case ids are relative to."""
        return self.path.parent if self.path else Path.cwd()
