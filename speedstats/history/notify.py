"""Telling a chat and the issue tracker of the history's alerts, once for each cause."""

import asyncio
import functools
import html
import os
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timezone

import aiohttp
import sqlalchemy as sa

from speedstats.causes.regressions import Signal
from speedstats.core.errors import InputError
from speedstats.core.text import counted, listed
from speedstats.github.client import Unavailable, patiently, proxy_for
from speedstats.history import alerts, wording
from speedstats.history.checking import Checked
from speedstats.history.records import Alert, Mark, Trouble, stream_name
from speedstats.issues.filing import Filing, Say, file_signals
from speedstats.plan.config import Config
from speedstats.reports.markup import unlinked
from speedstats.results.records import (
    STATUS_METRIC,
    Case,
    Change,
    Fault,
    Measurement,
    Metric,
    Result,
    Settings,
    Side,
)

MOST_MESSAGES = 10
_TIMEOUT_S = 30
_CHANGES: dict[Trouble, Change] = {
    "unbuilt": "failed",
    "failed": "failed",
    "step": "slower",
    "drift": "slower",
    "vanished": "removed",
    "late": "removed",
}
_Cause = list[tuple[Alert, tuple[Case, ...]]]
"""One cause's alerts with their cases, since it may show in every configuration."""


async def announce(
    engine: sa.Engine, checked: Sequence[Checked], config: Config, filing: Filing, say: Say
) -> None:
    """A chat that fails does not keep the issues from being filed."""
    try:
        if url := os.environ.get("SPEEDSTATS_SLACK_URL"):
            await _tell_chat(engine, url, checked, filing.is_dry, say)
    finally:
        if filing.repo:
            await _file_issues(checked, config, filing, say)


def _causes(checked: Sequence[Checked]) -> dict[str, _Cause]:
    causes: dict[str, _Cause] = {}
    found = (each for stream in checked for each in stream.alerts)
    for alert, cases in sorted(found, key=lambda each: each[0].id):
        alike = (name for name, cause in causes.items() if _has_one_cause(cause[0][0], alert))
        causes.setdefault(next(alike, f"alert {alert.id}"), []).append((alert, cases))
    return causes


def _has_one_cause(first: Alert, other: Alert) -> bool:
    """In two configurations, where the runs that it lies between overlap."""
    kinds = {(a.branch, a.finding.trouble, a.finding.signature) for a in (first, other)}
    if len(kinds) > 1 or first.configuration == other.configuration:
        return False
    goods = [a.finding.good for a in (first, other) if a.finding.good]
    bads = [a.finding.bad for a in (first, other) if a.finding.bad]
    # One night's runs are hours apart, so the commit tells, where there is one.
    return (
        not any(g.at >= b.at or (g.sha and g.sha == b.sha) for g in goods for b in bads)
        or first.finding.trouble == "unbuilt"
    )


async def _tell_chat(
    engine: sa.Engine, url: str, checked: Sequence[Checked], is_dry: bool, say: Say
) -> None:
    sent = 0
    for cause in _causes(checked).values():
        untold = [alert for alert, _ in cause if not alert.is_notified]
        if len(untold) == len(cause):
            if (sent := sent + 1) > MOST_MESSAGES:
                continue
            text = _message(untold)
            if not is_dry:
                await patiently(functools.partial(_post, url, text), say)
            say(f"{'Would tell' if is_dry else 'Told'} the chat of alert {untold[0].id}.")
        for alert in () if is_dry else untold:
            alerts.mark_notified(engine, alert)
    if sent > MOST_MESSAGES:
        say(f"The next check will tell the chat of {counted(sent - MOST_MESSAGES, 'more cause')}.")


def _message(found: Sequence[Alert]) -> str:
    finding = found[0].finding
    places = listed([stream_name(each.branch, each.configuration) for each in found], 6)
    texts = (f"speedstats, {places}: {wording.title(finding)}", wording.span(finding))
    links = (wording.compare_url(finding), os.environ.get("SPEEDSTATS_URL"))
    lines = [*(unlinked(text, 1000) for text in texts), *filter(None, links)]
    return html.escape("\n".join(lines), quote=False)


async def _post(url: str, text: str) -> None:
    """The address is a secret, so no message holds it."""
    timeout = aiohttp.ClientTimeout(total=_TIMEOUT_S)
    try:
        async with aiohttp.request(
            "POST", url, json={"text": text}, timeout=timeout, proxy=proxy_for(url)
        ) as answer:
            status = answer.status
    except (aiohttp.InvalidURL, ValueError):
        raise InputError("SPEEDSTATS_SLACK_URL is no web address. Mend or unset it.") from None
    except (aiohttp.ClientError, asyncio.TimeoutError) as error:
        raise Unavailable(f"The chat's webhook failed ({type(error).__name__})") from None
    if status == 429 or status >= 500:
        raise Unavailable(f"The chat's webhook answered {status}")
    if status >= 300:
        raise InputError(f"The chat's webhook answered {status}. Check SPEEDSTATS_SLACK_URL.")


async def _file_issues(
    checked: Sequence[Checked], config: Config, filing: Filing, say: Say
) -> None:
    room = config.signal.max_new_issues
    for branch in dict.fromkeys(each.report.stream.branch for each in checked):
        own = [each for each in checked if each.report.stream.branch == branch]
        last = max((each.report.last for each in own), key=lambda run: run.at)
        result = Result(
            kind="diff",
            outcome="pass",
            complete=True,
            started_at=datetime.fromtimestamp(last.at, timezone.utc).isoformat(),
            command="speedstats history check",
            settings=Settings(tolerance=own[0].report.tolerance),
            candidate=_side(Mark.of(last)),
            cases=tuple(case for each in own for case in _standing(each)),
        )
        signals = [_signal(name, cause) for name, cause in _causes(own).items()]
        settings = replace(config.signal, commits_url=config.signal.commits_url or last.commits_url)
        to_file = replace(filing, name=branch, most_new=room)
        room -= await file_signals(result, replace(config, signal=settings), to_file, say, signals)


def _standing(checked: Checked) -> list[Case]:
    report = checked.report
    troubles = {finding.trouble for finding, _ in report.findings}
    runs = [_run_case(trouble, trouble in troubles, "") for trouble in ("late", "unbuilt")]
    return [_placed(case, report.stream.configuration) for case in (*report.cases, *runs)]


def _signal(name: str, cause: _Cause) -> Signal:
    finding = cause[0][0].finding
    cases = tuple(
        _placed(case, alert.configuration)
        for alert, own in cause
        for case in own or [_run_case(finding.trouble, True, finding.signature)]
    )
    return Signal(
        change=_CHANGES[finding.trouble],
        cases=cases,
        signature=finding.signature or name,
        sides=(_side(finding.good), _side(finding.bad)),
        title=wording.title(finding),
    )


def _run_case(trouble: str, is_bad: bool, message: str) -> Case:
    """The run itself, as a case that arrives or is built."""
    name, is_late = f"the run {'arrives' if trouble == 'late' else 'installs'}", trouble == "late"
    fine = Measurement(status="ok", unit="")
    bad = Measurement(status="missing" if is_late else "error", fault=Fault(message=message))
    case = Case(
        id=name, workload=name, metric=Metric(name=STATUS_METRIC), baseline=fine, candidate=fine
    )
    if not is_bad:
        return case
    if is_late:
        return replace(case, candidate=bad, verdict="removed")
    return replace(case, candidate=bad, verdict="failed", failure="new")


def _placed(case: Case, configuration: str) -> Case:
    return replace(case, id=f"{case.id} ({configuration})") if configuration else case


def _side(mark: Mark | None) -> Side | None:
    if mark is None:
        return None
    return Side(target=mark.version or wording.day(mark.at), commit=mark.sha or None)
