"""Measures every entry of the nightly matrix, and adds the results to the history."""

import re
from dataclasses import replace
from pathlib import Path

import sqlalchemy as sa

from speedstats.core.errors import InputError
from speedstats.github import ci
from speedstats.history.adding import add_run
from speedstats.history.records import Placement
from speedstats.nightly.matrix import Entry, entries
from speedstats.plan.config import Config
from speedstats.plan.job import make_job
from speedstats.plan.options import Options
from speedstats.results import store
from speedstats.results.builds import release_of, repository_url_of
from speedstats.results.records import Fault, Result, Side
from speedstats.run.comparison import compare
from speedstats.run.planning import likely_cases
from speedstats.run.preparing import side_specs
from speedstats.run.progress import Progress
from speedstats.run.state import empty_result


def plan_night(options: Options, config: Config, only: str = "") -> list[tuple[Entry, Options]]:
    """Choose the options of each entry. Bad settings are refused before anything is installed."""
    suite = options.suite or (config.nightly and config.nightly.suite) or config.suite or "nightly"
    planned = []
    for entry in entries(config):
        if only in entry.name:
            own = replace(options, baseline=entry.baseline, candidate=entry.candidate, suite=suite)
            job = make_job(own)
            likely_cases(job)  # These two calls raise InputError for a bad suite or target.
            side_specs(job)
            planned.append((entry, own))
    if not planned:
        raise InputError(f"No target's name contains {only!r}. nightly --dry-run lists them.")
    return planned


def run_night(
    engine: sa.Engine,
    planned: list[tuple[Entry, Options]],
    config: Config,
    folder: Path | None,
    progress: Progress,
) -> list[Result]:
    results = []
    for entry, options in planned:
        progress.say(f"Measuring {entry.name}")
        result = _measured(entry, options, progress)
        if folder:
            folder.mkdir(parents=True, exist_ok=True)
            store.save(result, folder / (re.sub(r"[^\w.]+", "-", entry.name)[-200:] + ".json"))
        add_run(engine, result, _placement(entry, result, config))
        results.append(result)
    return results


def _measured(entry: Entry, options: Options, progress: Progress) -> Result:
    """Run the comparison. If a target does not install, return a result that records the error."""
    try:
        return compare(options, progress)
    except InputError as error:
        progress.say(str(error))
        message, _, log = str(error).partition("\n")
        baseline, candidate = (
            Side(target=side.target or "") for side in (entry.baseline, entry.candidate)
        )
        candidate = replace(candidate, fault=Fault(message=message, log=log))
        return empty_result(make_job(options), {"baseline": baseline, "candidate": candidate})


def _placement(entry: Entry, result: Result, config: Config) -> Placement:
    side = result.candidate
    version = release_of(side)
    # A release candidate reports the version of the final release.
    if entry.build == "test" and re.fullmatch(r"[\d.]+", version):
        version += "rc0"
    return Placement(
        branch=entry.build,
        configuration=entry.configuration,
        version=version or (entry.build if entry.build[0].isdigit() else ""),
        commits_url=config.signal.commits_url or repository_url_of(side) or ci.repo_url(),
    )
