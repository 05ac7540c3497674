"""The record that issues are checked against. It is built from a result or from the history."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from speedstats.causes.regressions import Signal
from speedstats.core.dates import parse_date
from speedstats.core.digests import digest
from speedstats.formats.entries import FAILURES_ONLY
from speedstats.results.builds import work_settings
from speedstats.results.records import Case, Kind, Machine, Result, Settings, Side
from speedstats.results.warnings import has_warning


@dataclass(frozen=True)
class Fingerprint:
    """Ratios are comparable if `baseline` is the same hash, and values if `machine` is."""

    baseline: str
    machine: str


def _fingerprint(side: Side | None = None, machines: Iterable[Machine] = ()) -> Fingerprint:
    build = side and (side.revision and side.revision.commit, side.commit, side.version)
    setting = side and (sorted(side.env.items()), side.execution, any(build or ()) or side.target)
    if side and setting and work_settings(side):
        setting = (sorted((side.env | work_settings(side)).items()), *setting[1:])
    hardware = sorted({repr((m.cpu, m.accelerator, m.cores)) for m in machines})
    return Fingerprint(digest(build, setting), digest(hardware))


@dataclass(frozen=True, kw_only=True)
class Snapshot:
    """A snapshot is the state of every case at one time, whether it is good or bad."""

    cases: tuple[Case, ...]
    candidate: Side | None
    measured_at: str
    """The time is in ISO 8601 and UTC, or empty if it is unknown."""
    tolerance: float
    command: str
    kind: Kind = "diff"
    fingerprint: Fingerprint = field(default_factory=_fingerprint)
    noise_spread: float | None = None
    machines_differ: bool = False
    lists_only_failures: bool = False
    source: Result | None = None
    """If the snapshot comes from one result, an issue's report shows its method and machines."""

    def for_report(self, found: Signal) -> Result:
        """Return one signal's cases as a result, which is what every report format takes."""
        settings = Settings(tolerance=self.tolerance)
        whole = self.source or Result(
            kind="diff",
            outcome="pass",
            complete=True,
            command=self.command,
            settings=settings,
            cases=(),
        )
        baseline, candidate = found.sides or (whole.baseline, self.candidate)
        return replace(whole, baseline=baseline, candidate=candidate, cases=found.cases)


def snapshot_of(result: Result) -> Snapshot:
    return Snapshot(
        cases=result.cases,
        candidate=result.candidate,
        measured_at=parse_date(result.started_at),
        tolerance=result.settings.tolerance,
        command=result.command,
        kind=result.kind,
        fingerprint=_fingerprint(result.baseline, result.machines.values()),
        noise_spread=result.noise.spread if result.noise else None,
        machines_differ=has_warning(result, "machines"),
        lists_only_failures=has_warning(result, FAILURES_ONLY.code),
        source=result,
    )
