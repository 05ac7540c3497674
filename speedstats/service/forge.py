"""The served repositories, and the one rate limit that they share."""

import asyncio
import logging
import time
from collections.abc import Collection

from speedstats.github.client import Client, Refused, Unauthorized, Unavailable
from speedstats.github.credentials import App, Credentials
from speedstats.github.repo import Repo
from speedstats.service import metrics

_log = logging.getLogger(__name__)


class Forge:
    def __init__(self, client: Client, credentials: Credentials, repos: Collection[str]) -> None:
        self._repos = {name: Repo(client, credentials, name) for name in repos}
        self._credentials = credentials
        self._paused_until = 0.0

    async def repo(self, name: str) -> Repo:
        """Return the repository, after waiting for any rate limit to end."""
        await asyncio.sleep(max(self._paused_until - time.monotonic(), 0))
        if name not in self._repos:
            raise Refused(f"{name} is no longer served")
        return self._repos[name]

    def back_off(self, task: str, earlier_failures: int, error: Unavailable) -> float:
        """Record a failed request. Return how many seconds the task should wait."""
        wait_s = error.wait_s(earlier_failures)
        _log.warning("%s waits %.0f s: %s", task, wait_s, error)
        metrics.FORGE_FAILURES.labels("limit" if error.is_limit else "unavailable").inc()
        if error.is_limit:
            self._paused_until = time.monotonic() + wait_s
        if isinstance(error, Unauthorized) and isinstance(self._credentials, App):
            self._credentials.forget_tokens()
        return wait_s
