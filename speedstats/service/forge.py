"""The served repositories, and the one rate limit that they share."""

import asyncio
import logging
import time
from collections.abc import Collection

from speedstats.github.client import Client, Refused, Unauthorized, Unavailable
from speedstats.github.credentials import App, Credentials
from speedstats.github.repo import Repo
from speedstats.service import metrics
from speedstats.service.jobs import Job

_log = logging.getLogger(__name__)


class Forge:
    def __init__(self, client: Client, credentials: Credentials, repos: Collection[str]) -> None:
        self._repos = {name: Repo(client, credentials, name) for name in repos}
        self._credentials = credentials
        self._paused_until = 0.0

    async def repo_of(self, job: Job) -> Repo:
        """Return the job's repository, after waiting for any rate limit to end."""
        await asyncio.sleep(max(self._paused_until - time.monotonic(), 0))
        if job.repo not in self._repos:
            raise Refused(f"{job.repo} is no longer served")
        return self._repos[job.repo]

    def back_off(self, job: Job, error: Unavailable) -> float:
        """Record a failed request. Return how many seconds the job should wait."""
        wait_s = error.wait_s(job.failures)
        _log.warning("%s waits %.0f s: %s", job, wait_s, error)
        metrics.FORGE_FAILURES.labels("limit" if error.is_limit else "unavailable").inc()
        if error.is_limit:
            self._paused_until = time.monotonic() + wait_s
        if isinstance(error, Unauthorized) and isinstance(self._credentials, App):
            self._credentials.forget_tokens()
        return wait_s
