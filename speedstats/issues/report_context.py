"""Collects what the configuration and the CI job add to a signal report: owners and links."""

from collections.abc import Sequence
from pathlib import Path

from speedstats.causes.regressions import signals
from speedstats.github import ci
from speedstats.plan import axes
from speedstats.plan.cases import point_of
from speedstats.plan.config import Config
from speedstats.plan.config_file import load_config
from speedstats.plan.regating import with_mutes
from speedstats.reports import signal
from speedstats.results.records import Case, Result

_MAX_OWNERS = 50


def signal_report(result: Result, config_path: Path | None) -> str:
    config = load_config(config_path)
    result = with_mutes(result, config)
    cases = [case for each in signals(result) for case in each.cases]
    return signal.render(result, context_for(cases, config))


def context_for(cases: Sequence[Case], config: Config, repo_url: str = "") -> signal.Context:
    owners: list[str] = []
    for owner in config.signal.owners:
        if any(axes.matches(owner.where, point_of(c.workload, c.params)) for c in cases):
            owners += owner.notify
    return signal.Context(
        owners=tuple(dict.fromkeys(owners))[:_MAX_OWNERS],
        run_url=ci.run_url(),
        commits_url=config.signal.commits_url,
        own_url=ci.repo_url() or repo_url,
    )
