"""Finding the runs that a key, a commit, a pull request, a version or a date stands for."""

import re
from dataclasses import replace
from datetime import datetime, timedelta, timezone

import sqlalchemy as sa

from speedstats.core.dates import parse_date
from speedstats.core.errors import InputError
from speedstats.core.text import listed
from speedstats.database.tables import runs
from speedstats.history import documents, queries
from speedstats.history.records import Run, Stream
from speedstats.history.versions import label_of, release_named
from speedstats.results.records import Result, Side

_PULL = re.compile(r"#?([0-9]{1,9})")
_LEAST_HASH = 4


def results_for(connection: sa.Connection, name: str, **wanted: str | None) -> list[Result]:
    """Return the results of one commit in one stream. Several are repeats of each other."""
    conditions = [runs.c[key] == value for key, value in wanted.items() if value is not None]
    if run := queries.find_run(connection, name):
        found = [run]
    elif "-" in name:
        is_that_day = _is_within(parse_date(name)[:10])
        found = queries.runs_where(connection, is_that_day, runs.c.pull.is_(None), *conditions)
    else:
        found = queries.runs_where(connection, runs.c.sha.startswith(name.lower()), *conditions)
    if not found:
        raise InputError(f"{name} is not a file, nor a run in the history. See history list.")
    if len({(run.branch, run.configuration, run.sha) for run in found}) > 1:
        choices = listed([f"{run.key} ({run.place})" for run in found], 10)
        raise InputError(
            f"{name} fits runs of several commits, branches or configurations: {choices}. "
            "Give one's key, or add --branch or --configuration."
        )
    return [result_of(connection, run) for run in found]


def matching(connection: sa.Connection, word: str) -> "sa.ColumnElement[bool]":
    """Match the runs that a word of a search can stand for."""
    names = (runs.c.branch, runs.c.configuration)
    is_in_place = (column.icontains(word, autoescape=True) for column in names)
    is_version = runs.c.version.startswith(word.removeprefix("v") or word, autoescape=True)
    if pull := _PULL.fullmatch(word):
        return (runs.c.pull == int(pull[1])) | _has_hash(word)
    is_release = runs.c.version.in_(_spellings(connection, word))
    return sa.or_(_has_hash(word), _is_within(word), is_release, is_version, *is_in_place)


def _spellings(connection: sa.Connection, name: str) -> list[str]:
    """List the stored versions that a name stands for. Without a label, it has every label."""
    release, label = release_named(name), label_of(name)
    return [
        each
        for each in connection.scalars(sa.select(runs.c.version).distinct())
        if each == name
        or (release and release_named(each) == release and label in ("", label_of(each)))
    ]


def runs_named(connection: sa.Connection, name: str, stream: Stream | None) -> list[Run]:
    """Return the runs of one stream or pull request that make up one side of a comparison."""
    if run := queries.find_run(connection, name):
        return [run]
    if name.startswith("#") and (pull := _PULL.fullmatch(name)):
        found = queries.runs_where(connection, runs.c.pull == int(pull[1]))
        found = [run for run in found if run.sha == found[-1].sha]
    else:
        versions = _spellings(connection, name)
        fits = _has_hash(name) | _is_within(name) | runs.c.version.in_(versions)
        found = queries.runs_where(connection, fits)
        # A pull request's run counts only if no branch has one that fits.
        found = [
            r for r in found if r.stream and r.stream == (stream.id if stream else r.stream)
        ] or [r for r in found if r.pull and r.sha.startswith(name.lower())]
        found = _of_one_label(found, name) if versions else found
    if not found and _PULL.fullmatch(f"#{name}"):
        return runs_named(connection, f"#{name}", stream)
    if not found:
        raise InputError(
            f"No run{f' of {stream}' if stream else ''} fits “{name}”. Give a run's key, a commit, "
            "a version, a date like 2026-03-31, or a pull request like #123."
        )
    found = [run for run in found if stream and run.configuration == stream.configuration] or found
    if len(places := sorted({run.place for run in found})) > 1:
        raise InputError(
            f"“{name}” fits runs of {listed([f'“{place}”' for place in places], 10)}. "
            "Choose a branch and configuration, or give a run's key."
        )
    return found


def _of_one_label(found: list[Run], name: str) -> list[Run]:
    """Keep the builds of one release apart, since the latest would hide the others."""
    own = [run for run in found if label_of(run.version) == label_of(name)] or found
    if len({label_of(run.version) for run in own}) > 1:
        choices = listed(sorted({f"“{run.version}”" for run in own}), 10)
        raise InputError(f"“{name}” fits the builds {choices}. Give one of those.")
    return own


def _has_hash(start: str) -> "sa.ColumnElement[bool]":
    begins = (c.startswith(start.lower(), autoescape=True) for c in (runs.c.sha, runs.c.key))
    return sa.or_(*begins) if len(start) >= _LEAST_HASH else sa.false()


def _is_within(period: str) -> "sa.ColumnElement[bool]":
    """Match the runs of a day such as `2026-03-31`, or of a month such as `2026-03`."""
    is_month = period.count("-") == 1
    try:
        start = datetime.strptime(period + "-01" * is_month, "%Y-%m-%d").replace(
            tzinfo=timezone.utc
        )
        end = (start + timedelta(days=31)).replace(day=1) if is_month else start + timedelta(days=1)
    except (ValueError, OverflowError):
        return sa.false()
    return (runs.c.at >= start.timestamp()) & (runs.c.at < end.timestamp())


def result_of(connection: sa.Connection, run: Run) -> Result:
    result = documents.read_result(connection, run.id)
    side = result.candidate or Side(target=run.key)
    origin = f"run {run.key} of the history, {run.place}"
    return replace(result, candidate=replace(side, origin=origin, commit=run.sha or side.commit))
