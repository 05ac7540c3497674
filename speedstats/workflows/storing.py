"""Opening the history, and adding files to it here or through a service."""

import contextlib
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import sqlalchemy as sa

from speedstats.database.engine import open_database, parse_place
from speedstats.errors import InputError
from speedstats.formats import own, reading
from speedstats.github import jobs
from speedstats.history.adding import Added
from speedstats.history.records import Placement
from speedstats.paths import data_dir
from speedstats.plan.config_file import load_config
from speedstats.plan.options import Options
from speedstats.reports.sides import home_of
from speedstats.results.records import Result
from speedstats.workflows.diff import judged_alone

DATABASE_FILE = "speedstats.sqlite"
_SUFFIXES = (".json", ".jsonl", ".csv", ".tsv", ".gz")


@contextlib.contextmanager
def open_history(place: str | None, *, may_create: bool = False) -> Iterator[sa.Engine]:
    """By default the service's database."""
    if not (place := place or os.environ.get("SPEEDSTATS_DB")):
        place = str(data_dir() / DATABASE_FILE)
        with contextlib.suppress(OSError):  # Opening it will say what is wrong.
            data_dir().mkdir(mode=0o700, parents=True, exist_ok=True)
    url = parse_place(place)
    if url.drivername == "sqlite" and not (may_create or Path(str(url.database)).exists()):
        raise InputError(
            f"There is no history in {url.database}. Check --db, or start one with history add."
        )
    engine = open_database(place)
    try:
        yield engine
    except sa.exc.OperationalError as error:
        cause = str(error.orig).strip().partition("\n")[0]
        raise InputError(f"The database {url} failed: {cause}. Mend that and try again.") from error
    finally:
        engine.dispose()


def read_runs(
    paths: Sequence[Path], placement: Placement, config: Path | None
) -> Iterator[tuple[Path, Result, Placement]]:
    """Of those files, and of the files in those folders."""
    files = [file for path in paths for file in _files(path)]
    settings = load_config(config)
    for file in files:
        source = reading.open_source(file)
        result = own.read(source) or judged_alone(source, Options(config=config))
        if len(files) > 1 and not (placement.date or result.started_at):
            raise InputError(f"{file} has no date. Add it on its own, with --date.")
        placed = replace(
            placement,
            pull=placement.pull or jobs.pull_number(),
            commits_url=settings.signal.commits_url or _own_url(result),
        )
        yield file, result, placed


def add_files(
    paths: Sequence[Path],
    placement: Placement,
    config: Path | None,
    add: Callable[[Result, Placement], Added],
    say: Callable[[str], None],
) -> None:
    for file, result, placed in read_runs(paths, placement, config):
        try:
            added = add(result, placed)
        except InputError as error:
            raise InputError(f"{file} was not added. {error}") from error
        if added.is_new:
            say(f"Added {file} as run {added.key}.")
        else:
            hint = "" if placed.date or result.started_at else " If it is another run, give --date."
            say(f"{file} is there already, as run {added.key}.{hint}")


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    found = [f for f in sorted(path.rglob("*")) if f.suffix.lower() in _SUFFIXES and f.is_file()]
    if not found:
        raise InputError(f"{path} holds no file that ends in {', '.join(_SUFFIXES)}. Name one.")
    return found


def _own_url(result: Result) -> str:
    """Nothing for a framework's commit, whose repository is known."""
    return "" if home_of(result.candidate) else jobs.repo_url()
