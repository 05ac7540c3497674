"""The loop that deals with the forge: it decides on new jobs, and posts what has changed."""

import asyncio
import logging

import sqlalchemy as sa

from speedstats.github.client import Refused, Unavailable
from speedstats.github.records import Pull
from speedstats.github.repo import Repo
from speedstats.pull_requests.posting import Manner, Posting
from speedstats.service import metrics, status_message
from speedstats.service.forge import Forge
from speedstats.service.jobs import Job
from speedstats.service.queue import Queue
from speedstats.service.triage import Triage

_IDLE_S = 1
_GATHERING_S = 0.05
_REFUSED_WAIT_S = 900
_MOST_REFUSALS = 100
"""About a day, in which the operator can mend the token."""
_log = logging.getLogger(__name__)


class Clerk:
    def __init__(self, queue: Queue, forge: Forge, dashboard_url: str) -> None:
        self._queue, self._forge, self._dashboard_url = queue, forge, dashboard_url

    async def work(self) -> None:
        """One round of what is owed, or a wait for some."""
        if not (owed := await self._queue.owed()):
            await self._queue.for_clerk.rung(_IDLE_S)
            await asyncio.sleep(_GATHERING_S)
        for job in owed:
            try:
                await self._handle(job)
            except Unavailable as error:
                wait_s = self._forge.note_failure(error, job)
                _log.warning("%s waits %.0f s: %s", job, wait_s, error)
                await self._queue.postpone(job, wait_s)
            except sa.exc.DBAPIError:
                raise
            except Exception as error:
                await self._note_refusal(job, error)

    async def _handle(self, job: Job) -> None:
        repo = await self._forge.repo_of(job)
        pull, jobs = await repo.pull(job.number), await self._queue.of_pull(job)
        if job.state != "new":
            await self._post(repo, pull, job, jobs)
            await self._queue.change(job, is_owed=False, failures=0)
            return
        decision = await Triage(repo, pull, job, jobs).decide()
        await self._queue.settle(decision)
        why = f": {decision.job.note}" if decision.job.note else ""
        _log.info("%s is %s%s", decision.job, decision.job.state, why)
        for each in decision.ended:
            _log.info("%s is %s", each, decision.ended_as)

    async def _post(self, repo: Repo, pull: Pull, job: Job, jobs: list[Job]) -> None:
        found = await status_message.news_of(job.sha, jobs, self._queue)
        # A status is the commit's, and anyone can open a second pull request with that commit.
        is_idle = not any(e.sha == job.sha and e.state in ("queued", "done") for e in jobs)
        keeps_status = is_idle and await self._queue.is_measured(job)
        manner = Manner(sets_status=not keeps_status, dashboard_url=self._dashboard_url)
        posting = Posting(repo, pull, job.sha, manner)
        if job.state != "superseded":
            said = await posting.post(found, job.note)
            _log.info("%s was posted as %s: %s", job, said.state, said.headline)
        elif job.sha != pull.head.sha and (is_idle or job.is_cleared):
            # Its own pending status is taken back. An approval's has been replaced already.
            await (
                posting.set_status(status_message.SUPERSEDED) if is_idle else posting.post(found)
            )
        for refusal in posting.refusals:
            _log.warning("%s: %s", job, refusal)
        if job.state == "done" and not (posting.is_shown or posting.has_status):
            raise Refused("Its result has reached nobody")

    async def _note_refusal(self, job: Job, error: Exception) -> None:
        metrics.FORGE_FAILURES.labels("refused").inc()
        is_last = job.failures >= _MOST_REFUSALS
        then = "was given up" if is_last else "will be tried again"
        _log.error("%s %s: %s", job, then, error, exc_info=not isinstance(error, Refused))
        if is_last:
            state = "ignored" if job.state == "new" else job.state
            await self._queue.change(job, state=state, is_owed=False, note=str(error)[:300])
        else:
            await self._queue.postpone(job, min(5 << job.failures, _REFUSED_WAIT_S))
