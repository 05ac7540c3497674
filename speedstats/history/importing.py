"""`speedstats history add`: reads files in any supported format, and adds them as runs."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from speedstats.core.errors import InputError
from speedstats.core.text import counted
from speedstats.diffing.comparison import judge_file
from speedstats.formats import native, reading
from speedstats.github import ci
from speedstats.history.adding import Added
from speedstats.history.records import Placement
from speedstats.plan.config_file import load_config
from speedstats.plan.options import Options
from speedstats.results.builds import repository_url_of
from speedstats.results.records import Result

_SUFFIXES = (".json", ".jsonl", ".csv", ".tsv", ".gz")
_MAX_ERRORS = 20


def add_files(
    paths: Sequence[Path],
    placement: Placement,
    config: Path | None,
    add: Callable[[Result, Placement], Added],
    say: Callable[[str], None],
) -> None:
    """Add the files, and the files in any folders. A bad file does not stop the others."""
    files, errors = [file for path in paths for file in _files(path)], []
    placement = replace(placement, pull=placement.pull or ci.pull_number())
    commits_url = load_config(config).signal.commits_url
    for file in files:
        try:
            source = reading.open_source(file)
            result = native.read(source) or judge_file(source, Options(config=config))
            is_dated = placement.date or result.started_at
            if len(files) > 1 and not is_dated:
                raise InputError("It has no date. Add it on its own, with --date.")
            # The commits of a framework are in its own repository, not in that of the CI job.
            url = commits_url or ("" if repository_url_of(result.candidate) else ci.repo_url())
            added = add(result, replace(placement, commits_url=url))
        except InputError as error:
            errors.append(str(error) if str(file) in str(error) else f"{file}: {error}")
            continue
        if added.is_new:
            say(f"Added {file} as run {added.key}.")
        else:
            hint = "" if is_dated else " If it is a different run, give --date."
            say(f"{file} is already stored as run {added.key}.{hint}")
    if errors:
        title = f"Of {counted(len(files), 'file')}, {len(errors)} could not be added:"
        raise InputError("\n  ".join([title, *errors[:_MAX_ERRORS]] if len(files) > 1 else errors))


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    found = [f for f in sorted(path.rglob("*")) if f.suffix.lower() in _SUFFIXES and f.is_file()]
    if not found:
        raise InputError(f"{path} has no file that ends in {', '.join(_SUFFIXES)}. Give a file.")
    return found
