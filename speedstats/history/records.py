"""The history's records. Their field names are stored, as columns or in an alert's JSON."""

import math
from dataclasses import dataclass, field
from datetime import datetime, timezone
from typing import Literal

from speedstats.results.measures import Measure
from speedstats.results.records import Marker, ParamValue

FindingKind = Literal["unbuilt", "failed", "step", "drift", "vanished", "late"]
SLOWDOWNS = ("step", "drift")
RATIO = "×"
"""This is the unit of a series that was measured side by side with a reference."""


@dataclass(frozen=True, kw_only=True)
class Placement:
    """A placement says where a run belongs. Empty fields are filled from the result."""

    branch: str = "main"
    configuration: str = ""
    pull: int | None = None
    """A pull request's run is stored, but is not part of any series."""
    commit: str = ""
    version: str = ""
    date: str = ""
    """The date is in ISO 8601."""
    commits_url: str = ""


@dataclass(frozen=True, kw_only=True)
class Stream:
    """A stream is the runs of one branch in one configuration."""

    id: int
    branch: str
    configuration: str
    last_added: int
    """This grows whenever the stream's runs change."""
    last_checked: int
    tolerance: float | None
    """The last check was given this tolerance, instead of that of the runs."""

    def __str__(self) -> str:
        return stream_name(self.branch, self.configuration)


@dataclass(frozen=True)
class RunRef:
    """An alert keeps these fields of a run, to name it and link to it."""

    key: str
    at: float
    sha: str
    version: str
    commits_url: str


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
    """If the target could not be built or installed, this is the error."""
    tone: Marker
    headline: str
    size: int
    is_failure_list: bool

    @property
    def place(self) -> str:
        source = f"pull request {self.pull}" if self.pull else self.branch
        return stream_name(source, self.configuration)

    @property
    def ref(self) -> RunRef:
        return RunRef(self.key, self.at, self.sha, self.version, self.commits_url)

    @property
    def placement(self) -> Placement:
        return Placement(
            branch=self.branch,
            configuration=self.configuration,
            pull=self.pull,
            commit=self.sha,
            version=self.version,
            date=datetime.fromtimestamp(self.at, timezone.utc).isoformat(),
            commits_url=self.commits_url,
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
    """Points in one segment are comparable: they share a machine type, reference and workload."""

    id: int
    key: str
    unit: str
    better: Literal["lower", "higher"]
    description: str
    measure: Measure

    def value_of(self, level: float) -> float:
        return math.exp(level if self.better == "higher" else -level)


@dataclass(frozen=True)
class Levels:
    """These are a case's values before and after a slowdown."""

    before: float
    after: float
    unit: str
    measure: Measure


@dataclass(frozen=True, kw_only=True)
class Finding:
    """A finding is one cause of trouble, with all the cases that it affects."""

    trouble: FindingKind
    good: RunRef | None
    bad: RunRef | None
    """This is the first bad run, or None if a run is overdue."""
    signature: str = ""
    where: dict[str, ParamValue] = field(default_factory=dict)
    cases: dict[str, float | None] = field(default_factory=dict)
    """This maps each case's name to its relative speed, worst first."""
    levels: dict[str, Levels] = field(default_factory=dict)

    def is_of_kind(self, trouble: FindingKind) -> bool:
        """A step can turn out to be part of a drift, so the two are one kind."""
        return trouble == self.trouble or (trouble in SLOWDOWNS and self.trouble in SLOWDOWNS)


@dataclass(frozen=True, kw_only=True)
class Acceptance:
    at: float | None
    reason: str
    speeds: dict[str, float | None]
    """These are the cases that were accepted, each with its relative speed at that time."""

    def covers(self, name: str, speed: float | None, tolerance: float) -> bool:
        """An acceptance ends for a case that has slowed by more than the tolerance since."""
        return name in self.speeds and (speed or 1) * (1 + tolerance) >= (self.speeds[name] or 0)


@dataclass(frozen=True, kw_only=True)
class Alert:
    id: int
    branch: str
    configuration: str
    is_open: bool
    is_notified: bool
    finding: Finding
    acceptance: Acceptance | None

    @property
    def is_accepted(self) -> bool:
        return self.acceptance is not None

    @property
    def place(self) -> str:
        return stream_name(self.branch, self.configuration)


def stream_name(branch: str, configuration: str) -> str:
    return f"{branch}, {configuration}" if configuration else branch
