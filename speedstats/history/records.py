"""The history's records."""

from dataclasses import dataclass, field
from typing import Literal

from speedstats.results.records import Marker, ParamValue

Trouble = Literal["unbuilt", "failed", "step", "drift", "vanished", "late"]
RATIO = "×"
"""The unit of a series that was measured side by side with a reference."""


@dataclass(frozen=True, kw_only=True)
class Placement:
    """Where a run belongs. What is left out comes from its file."""

    branch: str = "main"
    configuration: str = ""
    pull: int | None = None
    """A pull request's run is in no series."""
    commit: str = ""
    version: str = ""
    date: str = ""
    """ISO 8601."""
    commits_url: str = ""


@dataclass(frozen=True, kw_only=True)
class Stream:
    """The runs of one branch in one configuration."""

    id: int
    branch: str
    configuration: str
    last_added: int
    last_checked: int
    tolerance: float | None
    """What its last check was told to use in place of its runs' own."""

    def __str__(self) -> str:
        return stream_name(self.branch, self.configuration)


@dataclass(frozen=True, kw_only=True)
class Run:
    id: int
    key: str
    run_id: str
    stream: int | None
    branch: str
    configuration: str
    pull: int | None
    at: float
    sha: str
    version: str
    commits_url: str
    reference_version: str
    tolerance: float
    fault: str
    """Why it could not be run at all."""
    tone: Marker
    headline: str
    size: int

    @property
    def place(self) -> str:
        return (
            f"pull request {self.pull}"
            if self.pull
            else stream_name(self.branch, self.configuration)
        )


@dataclass(frozen=True, kw_only=True)
class Series:
    id: int
    name: str
    workload: str
    params: dict[str, ParamValue]
    is_valueless: bool


@dataclass(frozen=True, kw_only=True)
class Segment:
    """Points that can be compared with one another."""

    id: int
    key: str
    unit: str
    better: Literal["lower", "higher"]
    description: str


@dataclass(frozen=True, kw_only=True)
class Mark:
    """A run, as an alert names it."""

    key: str
    at: float
    sha: str
    version: str
    commits_url: str

    @staticmethod
    def of(run: Run) -> "Mark":
        return Mark(
            key=run.key, at=run.at, sha=run.sha, version=run.version, commits_url=run.commits_url
        )


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One cause."""

    trouble: Trouble
    good: Mark | None
    bad: Mark | None
    """The first bad run. There is none for a run that did not arrive."""
    signature: str = ""
    where: dict[str, ParamValue] = field(default_factory=dict)
    cases: dict[str, float | None] = field(default_factory=dict)
    """Their relative speeds by name, the worst first."""


@dataclass(frozen=True, kw_only=True)
class Alert:
    id: int
    branch: str
    configuration: str
    is_open: bool
    is_accepted: bool
    is_notified: bool
    finding: Finding


def stream_name(branch: str, configuration: str) -> str:
    return f"{branch}, {configuration}" if configuration else branch
