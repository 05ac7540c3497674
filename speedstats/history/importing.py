"""`speedstats history add`: reads files in any supported format, and adds them as runs."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from speedstats.core.errors import InputError
from speedstats.core.text import counted, one_line
from speedstats.diffing.comparison import judge
from speedstats.formats import native, reading
from speedstats.formats.choices import Choices
from speedstats.formats.sides import files_in
from speedstats.github import ci
from speedstats.history import versions
from speedstats.history.adding import Added
from speedstats.history.records import Placement
from speedstats.plan.config import Config
from speedstats.plan.config_file import load_config
from speedstats.plan.options import Options
from speedstats.reports import header, notes
from speedstats.results.builds import repository_url_of
from speedstats.results.records import Result

_MAX_ERRORS = 20


def add_files(
    paths: Sequence[Path],
    placement: Placement,
    config_file: Path | None,
    choices: Choices,
    add: Callable[[Result, Placement], Added],
    say: Callable[[str], None],
) -> None:
    """Add the files, and the files in any folders. A bad file does not stop the others."""
    files, errors = [file for path in paths for file in files_in(path)], []
    placement = replace(placement, pull=placement.pull or ci.pull_number())
    config = load_config(config_file)
    choices = replace(choices.or_configured(config.diff), is_open_ended=True)
    said = set()
    for file in files:
        try:
            results = _results(file, config, choices)
            _require_dates(results, placement, is_one_of_many=len(files) > 1)
            for result in results:
                # The commits of a framework are in its own repository, not in that of the CI job.
                own_url = "" if repository_url_of(result.candidate) else ci.repo_url()
                added = add(
                    result, replace(placement, commits_url=config.signal.commits_url or own_url)
                )
                say(_added_text(file, added, is_dated=bool(placement.date or result.started_at)))
        except InputError as error:
            errors.append(str(error) if str(file) in str(error) else f"{file}: {error}")
            continue
        guesses = [each for each in results[-1].warnings if each.code == "ignored_columns"]
        for line in (header.reading(results[-1]), *map(notes.warning_text, guesses)):
            if line and line not in said:
                said.add(line)
                say(one_line(line))
    if not errors and (notice := versions.notice(placement.version)):
        say(notice)
    if errors:
        title = f"Of {counted(len(files), 'file')}, {len(errors)} could not be added:"
        raise InputError("\n  ".join([title, *errors[:_MAX_ERRORS]] if len(files) > 1 else errors))


def _results(file: Path, config: Config, choices: Choices) -> list[Result]:
    source = reading.open_source(file)
    if result := native.read(source):
        return [result]
    (found,) = reading.read([source], choices)
    baseline = [found.baseline] if found.baseline else []
    return [judge([*baseline, run], Options(), config) for run in found.runs]


def _require_dates(results: Sequence[Result], placement: Placement, is_one_of_many: bool) -> None:
    is_undated = not all(result.started_at for result in results)
    if len(results) > 1 and (placement.date or placement.commit):
        raise InputError(
            f"It holds {len(results)} runs with their own dates or commits. "
            "Leave out --date and --commit."
        )
    if len(results) > 1 and is_undated:
        raise InputError(
            "It has rows of several commits, and some have no date. Add a date column."
        )
    if is_one_of_many and is_undated and not placement.date:
        raise InputError("It has no date. Add it on its own, with --date.")


def _added_text(file: Path, added: Added, is_dated: bool) -> str:
    if added.is_new:
        return f"Added {file} as run {added.key}."
    hint = "" if is_dated else " If it is a different run, give --date."
    return f"{file} is already stored as run {added.key}.{hint}"
