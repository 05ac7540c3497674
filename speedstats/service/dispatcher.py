"""The loop that talks to the forge: it triages new jobs, and posts each change of state."""

import asyncio
import logging

import sqlalchemy as sa

from speedstats.github.client import Refused, Unavailable
from speedstats.github.records import Pull
from speedstats.github.repo import Repo
from speedstats.pull_requests import message
from speedstats.pull_requests.comment_layout import MAX_SECTIONS
from speedstats.pull_requests.posting import Posting, PostOptions
from speedstats.service import metrics
from speedstats.service.forge import Forge
from speedstats.service.jobs import Job
from speedstats.service.queue import Queue
from speedstats.service.triage import Triage

_IDLE_S = 1
_BATCH_DELAY_S = 0.05
_MAX_REFUSED_WAIT_S = 900
_MAX_REFUSALS = 100
"""The retries last about a day, in which the operator can fix the token."""
_log = logging.getLogger(__name__)


class Dispatcher:
    def __init__(self, queue: Queue, forge: Forge, dashboard_url: str) -> None:
        self._queue, self._forge, self._dashboard_url = queue, forge, dashboard_url

    async def step(self) -> None:
        """Handle one batch of jobs, or wait for one."""
        if not (batch := await self._queue.next_to_dispatch()):
            await self._queue.wake_dispatcher.wait_at_most(_IDLE_S)
            await asyncio.sleep(_BATCH_DELAY_S)
        for job in batch:
            try:
                await self._handle(job)
            except Unavailable as error:
                await self._queue.postpone(job, self._forge.back_off(job, error))
            except sa.exc.DBAPIError:
                raise
            except Exception as error:
                await self._retry_or_give_up(job, error)

    async def _handle(self, job: Job) -> None:
        repo = await self._forge.repo_of(job)
        pull, jobs = await repo.pull(job.number), await self._queue.of_same_pull(job)
        if job.state != "new":
            await self._post(repo, pull, job, [each for each in jobs if each.sha == job.sha])
            await self._queue.update(job, is_owed=False, failures=0)
            return
        decision = await Triage(repo, pull, job, jobs).decide()
        await self._queue.apply(decision)
        reason = f": {decision.job.note}" if decision.job.note else ""
        _log.info("%s is %s%s", decision.job, decision.job.state, reason)
        for each in decision.ended:
            _log.info("%s is %s", each, decision.ended_as)

    async def _post(self, repo: Repo, pull: Pull, job: Job, of_commit: list[Job]) -> None:
        content = await self._content(job.sha, of_commit)
        # A status belongs to the commit, and anyone can open a second pull request with it.
        is_idle = not any(each.state in ("queued", "done") for each in of_commit)
        keeps_status = is_idle and await self._queue.is_commit_measured(job)
        options = PostOptions(sets_status=not keeps_status, dashboard_url=self._dashboard_url)
        posting = Posting(repo, pull, job.sha, options)
        if job.state != "superseded":
            posted = await posting.post(content, job.note)
            _log.info("%s was posted as %s: %s", job, posted.state, posted.headline)
        elif job.sha != pull.head.sha:
            # End the job's pending status. An approval has already replaced that of a held job.
            if is_idle:
                await posting.set_status(message.SUPERSEDED)
            elif job.is_cleared:
                await posting.post(content)
        for refusal in posting.refusals:
            _log.warning("%s: %s", job, refusal)
        if job.state == "done" and not (posting.is_shown or posting.has_status):
            raise Refused("Neither its comment nor its status was posted")

    async def _content(self, sha: str, jobs: list[Job]) -> message.Message | list[message.Section]:
        """Show the latest result of every suite, so that a milder suite cannot hide a failure."""
        states = {job.state for job in jobs}
        if "queued" in states:
            return message.MEASURING
        if latest := {job.suite: job for job in jobs if job.state == "done"}:
            by_suite = [await self._queue.sections(latest[suite]) for suite in sorted(latest)]
            return [section for sections in by_suite for section in sections][:MAX_SECTIONS]
        return message.CANCELLED if "cancelled" in states else message.awaiting_approval(sha)

    async def _retry_or_give_up(self, job: Job, error: Exception) -> None:
        metrics.FORGE_FAILURES.labels("refused").inc()
        is_last = job.failures >= _MAX_REFUSALS
        fate = "was given up" if is_last else "will be tried again"
        _log.error("%s %s: %s", job, fate, error, exc_info=not isinstance(error, Refused))
        if is_last:
            state = "ignored" if job.state == "new" else job.state
            await self._queue.update(job, state=state, is_owed=False, note=str(error)[:300])
        else:
            await self._queue.postpone(job, min(5 << job.failures, _MAX_REFUSED_WAIT_S))
