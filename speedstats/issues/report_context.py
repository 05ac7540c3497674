"""What the configuration and the CI job add to a signal report."""

from collections.abc import Sequence
from pathlib import Path

from speedstats.causes.regressions import signals
from speedstats.github import ci
from speedstats.plan import axes
from speedstats.plan.cases import point_of
from speedstats.plan.config import Config
from speedstats.plan.config_file import load_config
from speedstats.plan.regating import excused
from speedstats.reports import signal
from speedstats.results.records import Case, Result

_MOST_OWNERS = 50


def signal_report(result: Result, config_path: Path | None) -> str:
    config = load_config(config_path)
    result = excused(result, config)
    cases = [case for each in signals(result) for case in each.cases]
    return signal.render(result, context_for(cases, config))


def context_for(cases: Sequence[Case], config: Config, repo_url: str = "") -> signal.Context:
    points = (
        [point_of(case.workload, case.params) for case in cases] if config.signal.owners else []
    )
    owners = dict.fromkeys(
        name
        for owner in config.signal.owners
        if any(axes.matches(owner.where, point) for point in points)
        for name in owner.notify
    )
    return signal.Context(
        owners=tuple(owners)[:_MOST_OWNERS],
        run_url=ci.run_url(),
        commits_url=config.signal.commits_url,
        own_url=ci.repo_url() or repo_url,
    )
