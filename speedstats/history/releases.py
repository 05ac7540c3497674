"""Builds the release table: a row for each case, and a column for each release or candidate."""

import contextlib
from collections.abc import Sequence

import sqlalchemy as sa
from packaging.version import InvalidVersion, Version

from speedstats.core.errors import InputError
from speedstats.core.text import listed
from speedstats.database.tables import points, runs, series
from speedstats.history import queries, release_rules
from speedstats.history.records import Run
from speedstats.history.release_rules import Reading
from speedstats.history.release_text import ReleaseTable, Sheet

_Key = tuple[str, bool]
"""A key is a case's name, and whether the case has only a status and no value."""
_Readings = dict[_Key, tuple[Reading, bool]]
"""The flag tells whether the reading was measured side by side with the base release."""
_RUNS_PER_RELEASE = 10
_DAY_S = 24 * 3600


def versions(connection: sa.Connection) -> list[Version]:
    """List the releases that were measured or used as a reference, oldest first."""
    names: list[str] = []
    for column in (runs.c.version, runs.c.reference_version):
        names += connection.scalars(sa.select(column).distinct().where(runs.c.pull.is_(None)))
    return sorted(set(filter(None, map(_release, names))))


def release_table(
    connection: sa.Connection, against: str, tolerance: float | None = None, limit: int = 20
) -> ReleaseTable:
    """Compare the newest `limit` releases after `against` with it, in each configuration."""
    known, base = versions(connection), _release(against)
    if base is None or base not in known:
        raise InputError(
            f"The history has no run of the release {against[:100]!r}. It has: "
            f"{listed([str(each) for each in reversed(known)], 20) or 'none'}. "
            "If a file does not name its version, add the file with --version."
        )
    later = [each for each in known if each > base][-limit:]
    names = connection.scalars(sa.select(runs.c.version).distinct())
    wanted = [name for name in names if _release(name) in (base, *later)]
    found = queries.runs_where(connection, runs.c.pull.is_(None), runs.c.version.in_(wanted))
    last_s = {_release(run.version): run.at for run in found}
    later = sorted((each for each in later if each in last_s), key=lambda v: _order(v, last_s))
    broken = _superseded(connection, found)
    sheets = []
    for name in sorted({run.configuration for run in found}):
        own = [run for run in found if run.configuration == name and run.id not in broken]
        sheets.append(_sheet(connection, name, own, base, later, tolerance or found[-1].tolerance))
    return ReleaseTable(against=str(base), versions=tuple(map(str, later)), sheets=tuple(sheets))


def _release(name: str) -> Version | None:
    """Parse the version of a release or a release candidate. Return None for any other build."""
    with contextlib.suppress(InvalidVersion):
        version = Version(Version(name.removeprefix("v")).public)
        # PyTorch's builds from source call themselves 2.3.0a0.
        return None if version.is_devrelease or version.pre == ("a", 0) else version
    return None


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
    connection: sa.Connection,
    name: str,
    found: Sequence[Run],
    base: Version,
    later: Sequence[Version],
    tolerance: float,
) -> Sheet:
    def by_branch(version: Version) -> dict[str, _Readings]:
        own = [run for run in found if _release(run.version) == version]
        branches = dict.fromkeys(run.branch for run in own)
        return {b: _readings(connection, [r for r in own if r.branch == b], base) for b in branches}

    earlier, *columns = map(by_branch, (base, *later))
    before = {key: each for readings in earlier.values() for key, each in readings.items()}
    keys = sorted({*before, *(key for column in columns for own in column.values() for key in own)})

    def judged(key: _Key, branch: str, now: Reading, is_direct: bool) -> release_rules.Cell:
        reference, _ = earlier.get(branch, {}).get(key) or before.get(key) or (None, False)
        if is_direct:
            reference = release_rules.own_reference(now)
        return release_rules.judge(reference, now, tolerance, key[1])

    def cell(key: _Key, column: dict[str, _Readings]) -> release_rules.Cell:
        """If several branches have this release, the worst of their cells counts."""
        cells = (judged(key, branch, *own[key]) for branch, own in column.items() if key in own)
        return min(cells, key=release_rules.rank, default=release_rules.MISSING)

    # A target that did not install has no cases. An empty sheet would count as a pass.
    rows = {key[0]: tuple(cell(key, column) for column in columns) for key in keys}
    missing = (release_rules.MISSING,) * len(later)
    return Sheet(configuration=name, rows=rows or {"every case": missing})


def _readings(connection: sa.Connection, found: Sequence[Run], base: Version) -> _Readings:
    """Return the latest reading of each case. An empty reading does not replace an earlier one."""
    readings: _Readings = {}
    query = sa.select(series.c.name, series.c.is_valueless, *points.c[Reading._fields])
    query = query.join(series, series.c.id == points.c.series)
    for run in _latest_runs(found):
        is_direct = _release(run.reference_version) == base
        for row in connection.execute(query.where(points.c.run == run.id)).all():
            reading = Reading._make(row[2:])
            is_blank = reading.status == "ok" and reading.level is None and not row.is_valueless
            key = row.name, row.is_valueless
            if key not in readings or not (is_blank or reading.status == "missing"):
                readings[key] = reading, is_direct
    return readings


def _latest_runs(found: Sequence[Run]) -> Sequence[Run]:
    """Keep the last day's runs, or the last few runs, whichever is more."""
    last = found[-1].at if found else 0
    recent = [run for run in found if run.at > last - _DAY_S]
    return recent if len(recent) > _RUNS_PER_RELEASE else found[-_RUNS_PER_RELEASE:]
