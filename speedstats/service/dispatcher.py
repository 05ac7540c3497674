"""The loop that talks to the forge: it triages new jobs, and posts each change of state."""

import asyncio
import contextlib
import logging
from dataclasses import replace

import sqlalchemy as sa

from speedstats.core.text import one_line
from speedstats.github.client import Refused, Unavailable
from speedstats.github.records import Pull
from speedstats.github.repo import Repo
from speedstats.pull_requests import message
from speedstats.pull_requests.comment_layout import MAX_SECTIONS
from speedstats.pull_requests.posting import Posting, PostOptions
from speedstats.service import metrics, wording
from speedstats.service.forge import Forge
from speedstats.service.jobs import Decision, Job
from speedstats.service.queue import Queue
from speedstats.service.settings import Settings
from speedstats.service.triage import Triage

_IDLE_S = 1
_BATCH_DELAY_S = 0.05
_MAX_REFUSED_WAIT_S = 900
_MAX_REFUSALS = 100
"""The retries last about a day, in which the operator can fix the token."""
_log = logging.getLogger(__name__)


class Dispatcher:
    def __init__(self, queue: Queue, forge: Forge, settings: Settings) -> None:
        self._queue, self._forge, self._bots = queue, forge, settings.trusted_bots
        self._options = PostOptions(name=settings.name, dashboard_url=settings.url)

    async def step(self) -> None:
        """Handle one batch of jobs, or wait for one."""
        if not (batch := await self._queue.next_to_dispatch()):
            await self._queue.wake_dispatcher.wait_at_most(_IDLE_S)
            await asyncio.sleep(_BATCH_DELAY_S)
        for job in batch:
            try:
                await self._handle(job)
            except Unavailable as error:
                wait_s = self._forge.back_off(str(job), job.failures, error)
                await self._queue.postpone(job, wait_s)
            except sa.exc.DBAPIError:
                raise
            except Exception as error:
                await self._retry_or_give_up(job, error)

    async def _handle(self, job: Job) -> None:
        repo = await self._forge.repo(job.repo)
        pull, jobs = await repo.pull(job.number), await self._queue.of_same_pull(job)
        if job.state != "new":
            await self._post(repo, pull, job, jobs)
            await self._queue.update(job, is_owed=False, failures=0)
            return
        decision = await Triage(repo, pull, job, jobs, self._bots).decide()
        await _react(repo, decision)
        await self._queue.apply(decision)
        reason = f": {decision.job.note}" if decision.job.note else ""
        _log.info("%s is %s%s", decision.job, decision.job.state, reason)
        for each in decision.ended:
            _log.info("%s is %s", each, decision.ended_as)

    async def _post(self, repo: Repo, pull: Pull, job: Job, jobs: list[Job]) -> None:
        if job.kind == "enqueued":
            job = replace(job, sha=pull.head.sha)
        of_commit = [each for each in jobs if each.sha == job.sha]
        content = await self._content(job.sha, of_commit)
        # A status belongs to the commit, and anyone can open a second pull request with it.
        is_idle = not any(each.state in ("queued", "done") for each in of_commit)
        keeps_status = is_idle and await self._queue.is_commit_measured(job)
        posting = Posting(repo, pull, job.sha, replace(self._options, sets_status=not keeps_status))
        draft = wording.draft(job.sha)
        if content == draft and not job.note and not await _has_comment(posting):
            await posting.set_status(draft)
        elif job.state != "superseded":
            posted = await posting.post(content, job.note)
            _log.info("%s was posted as %s: %s", job, posted.state, posted.headline)
            if job.sha == pull.head.sha:
                await self._tell_merge_queue(repo, jobs, posted, posting.comment.url)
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

    async def _tell_merge_queue(
        self, repo: Repo, jobs: list[Job], posted: message.Message, url: str
    ) -> None:
        """A merge queue waits for the status on its own commit. That gets the head's verdict."""
        text = wording.FROM_PULL_REQUEST.format(headline=one_line(posted.headline))
        for sha in {each.sha for each in jobs if each.kind == "enqueued"}:
            try:
                await repo.set_status(sha, self._options.context, posted.state, text, url)
            except Refused as error:
                _log.warning("The status of the merge queue's %s was refused: %s", sha[:9], error)

    async def _content(self, sha: str, jobs: list[Job]) -> message.Message | list[message.Section]:
        """Show the latest result of every suite, so that a milder suite cannot hide a failure."""
        states = {job.state for job in jobs}
        if "queued" in states:
            return message.MEASURING
        if latest := {job.suite: job for job in jobs if job.state == "done"}:
            by_suite = [await self._queue.sections(latest[suite]) for suite in sorted(latest)]
            return [section for sections in by_suite for section in sections][:MAX_SECTIONS]
        if "cancelled" in states:
            return message.CANCELLED
        return wording.draft(sha) if "draft" in states else message.awaiting_approval(sha)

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


async def _react(repo: Repo, decision: Decision) -> None:
    """Acknowledge a command. A failure here must not delay the command itself."""
    if (comment_id := decision.job.comment_id) is not None:
        try:
            await repo.add_reaction(comment_id, "confused" if decision.is_refused else "+1")
        except (Refused, Unavailable) as error:
            _log.warning("%s got no reaction: %s", decision.job, error)


async def _has_comment(posting: Posting) -> bool:
    with contextlib.suppress(Refused):
        await posting.comment.read()
    return posting.comment.exists
