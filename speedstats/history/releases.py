"""Builds the release table: a row for each case, and a column for each release or candidate."""

import itertools
from collections.abc import Sequence

import sqlalchemy as sa
from packaging.version import Version

from speedstats.core.errors import InputError
from speedstats.core.text import listed
from speedstats.database.tables import runs
from speedstats.history import queries, release_rules
from speedstats.history.records import Run
from speedstats.history.release_builds import Builds
from speedstats.history.release_rules import Cell
from speedstats.history.release_text import ReleaseTable, Sheet
from speedstats.history.versions import release_named


def versions(connection: sa.Connection) -> list[Version]:
    """List the releases that were measured or used as a reference, oldest first."""
    names: list[str] = []
    for column in (runs.c.version, runs.c.reference_version):
        names += connection.scalars(sa.select(column).distinct().where(runs.c.pull.is_(None)))
    return sorted(set(filter(None, map(release_named, names))))


def release_table(
    connection: sa.Connection, against: str, tolerance: float | None = None, limit: int = 20
) -> ReleaseTable:
    """Compare the newest `limit` releases after `against` with it, in each configuration."""
    known, base = versions(connection), release_named(against)
    if base is None or base not in known:
        raise InputError(
            f"The history has no run of the release {against[:100]!r}. It has: "
            f"{listed([str(each) for each in reversed(known)], 20) or 'none'}. "
            "If a file does not name its version, add the file with --version."
        )
    later = [each for each in known if each > base][-limit:]
    patches = (v for v in known if v < base and v.release[:2] == base.release[:2])
    bases = [base, *sorted((v for v in patches if not v.is_prerelease), reverse=True)]
    names = connection.scalars(sa.select(runs.c.version).distinct())
    wanted = [name for name in names if release_named(name) in (*bases, *later)]
    found = queries.runs_where(connection, runs.c.pull.is_(None), runs.c.version.in_(wanted))
    last_s = {release_named(run.version): run.at for run in found}
    later = sorted((each for each in later if each in last_s), key=lambda v: _order(v, last_s))
    broken = _superseded(connection, found)
    segments, sheets = queries.segments(connection), []
    for name in sorted({run.configuration for run in found}):
        own = [run for run in found if run.configuration == name and run.id not in broken]
        builds = Builds(connection, own, segments, bases, tolerance or found[-1].tolerance)
        sheets.append(_sheet(builds, name, own, bases, later))
    return ReleaseTable(against=str(base), versions=tuple(map(str, later)), sheets=tuple(sheets))


def _order(version: Version, last_s: dict[Version | None, float]) -> tuple[object, ...]:
    """Sort versions. Candidates from the test channel are all rc0, so their date decides."""
    rivals = (at for each, at in last_s.items() if each and each.release == version.release)
    is_latest = version.pre == ("rc", 0) and last_s[version] == max(rivals)
    return version.release, not version.is_prerelease, is_latest, version


def _superseded(connection: sa.Connection, found: Sequence[Run]) -> set[int]:
    """Find the runs that are out of date because their stream's latest build did not install."""
    latest = {run.stream: run.version for run in found}
    broken = {s for s in latest if s and queries.runs_of(connection, s, 1)[0].fault}
    return {run.id for run in found if run.stream in broken and run.version == latest[run.stream]}


def _sheet(
    builds: Builds,
    name: str,
    found: Sequence[Run],
    bases: Sequence[Version],
    later: Sequence[Version],
) -> Sheet:
    base = [*itertools.islice(filter(builds.readings, bases), 1)]
    keys = sorted({key for version in (*base, *later) for key in builds.readings(version)})
    earlier = {
        version: [*base, *(each for each in later[:number] if each.release == version.release)]
        for number, version in enumerate(later)
    }
    rows = {key[0]: tuple(builds.cell(key, *each) for each in earlier.items()) for key in keys}
    if listed_in := {release_named(run.version) for run in found if run.is_failure_list}:
        passes = (
            Cell("pass", "passes") if v in listed_in else release_rules.MISSING for v in later
        )
        rows["every case that is not listed"] = tuple(passes)
    # A target that did not install has no cases. An empty sheet would count as a pass.
    missing = (release_rules.MISSING,) * len(later)
    return Sheet(configuration=name, rows=rows or {"every case": missing})
