"""Announces the history's alerts in a chat and as issues, once for each cause."""

import asyncio
import functools
import html
import os
from collections.abc import Sequence

import aiohttp
import sqlalchemy as sa

from speedstats.core.errors import InputError
from speedstats.core.text import counted, listed
from speedstats.github.client import Unavailable, proxy_for, retry_after_s, with_retries
from speedstats.history import alerts, wording
from speedstats.history.alert_issues import file_issues
from speedstats.history.checking import CheckedStream, group_by_cause
from speedstats.history.records import Alert
from speedstats.issues.filing import FilingOptions, Say
from speedstats.plan.config import Config
from speedstats.reports.markup import disable_links

_MAX_MESSAGES = 10
_TIMEOUT_S = 30


async def notify(
    engine: sa.Engine,
    checked: list[CheckedStream],
    config: Config,
    options: FilingOptions,
    say: Say,
) -> None:
    """Post to the chat and file the issues. The issues are filed even if the chat fails."""
    try:
        if url := os.environ.get("SPEEDSTATS_SLACK_URL"):
            await _notify_chat(engine, url, checked, options.is_dry, say)
    finally:
        if options.repo:
            await file_issues(checked, config, options, say)


async def _notify_chat(
    engine: sa.Engine, url: str, checked: Sequence[CheckedStream], is_dry: bool, say: Say
) -> None:
    count = 0
    for cause in group_by_cause(checked).values():
        unsent = [alert for alert, _ in cause if not alert.is_notified]
        if len(unsent) == len(cause):
            count += 1
            if count > _MAX_MESSAGES:
                continue
            if not is_dry:
                await with_retries(functools.partial(_post, url, _message(unsent)), say)
            say(f"{'Would post' if is_dry else 'Posted'} alert {unsent[0].id} to the chat.")
        if not is_dry:
            alerts.mark_notified(engine, [alert.id for alert in unsent])
    if count > _MAX_MESSAGES:
        say(f"The next check will post {counted(count - _MAX_MESSAGES, 'more cause')} to the chat.")


def _message(found: Sequence[Alert]) -> str:
    finding = found[0].finding
    places = listed([alert.place for alert in found], 6)
    texts = (f"speedstats, {places}: {wording.title(finding)}", wording.span(finding))
    links = (wording.compare_url(finding), os.environ.get("SPEEDSTATS_URL"))
    lines = [*(disable_links(text, 1000) for text in texts), *filter(None, links)]
    return html.escape("\n".join(lines), quote=False)


async def _post(url: str, text: str) -> None:
    """Post to the webhook. Its URL is a secret, so the errors must not contain it."""
    timeout = aiohttp.ClientTimeout(total=_TIMEOUT_S)
    try:
        async with aiohttp.request(
            "POST", url, json={"text": text}, timeout=timeout, proxy=proxy_for(url)
        ) as answer:
            status, after_s = answer.status, retry_after_s(answer.headers)
    except (aiohttp.InvalidURL, ValueError):
        raise InputError("SPEEDSTATS_SLACK_URL is not a URL. Fix it or unset it.") from None
    except (aiohttp.ClientError, asyncio.TimeoutError) as error:
        raise Unavailable(f"The chat's webhook failed ({type(error).__name__})") from None
    if status == 429 or status >= 500:
        raise Unavailable(f"The chat's webhook answered {status}", after_s=after_s)
    if status >= 300:
        raise InputError(f"The chat's webhook answered {status}. Check SPEEDSTATS_SLACK_URL.")
