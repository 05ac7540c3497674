"""Deciding on a new job.

Events come late, twice and out of order, so the pull request as it is now has the last word.
"""

import contextlib
import logging
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from speedstats.core.errors import InputError
from speedstats.github.client import Refused, Unavailable
from speedstats.github.records import COMMIT_PATTERN, Pull
from speedstats.github.repo import Repo
from speedstats.plan.job import find_suite
from speedstats.pull_requests.base_config import base_config
from speedstats.service.jobs import Decision, Job, State

_LAG_TRIES = 4
_ACTIVE = ("held", "queued")
_log = logging.getLogger(__name__)


class Triage:
    def __init__(self, repo: Repo, pull: Pull, job: Job, others: Sequence[Job]) -> None:
        self._repo, self._pull, self._job, self._others = repo, pull, job, others
        self._head = pull.head.sha
        self._active = [each for each in others if each.state in _ACTIVE]

    async def decide(self) -> Decision:
        job, is_open = self._job, self._pull.state == "open"
        if job.kind not in ("run", "cancel"):
            self._require_no_lag()
        if not is_open:
            return Decision(self._as("obeyed", is_owed=False), self._active, "cancelled")
        if job.kind in ("run", "cancel"):
            if not await self._may_write(job.sender):
                return self._ignored(f"{job.sender} may not write")
            return await self._run() if job.kind == "run" else self._cancel()
        if job.kind == "closed" or job.sha != self._head:
            return self._ignored("the pull request has moved on")
        if job.kind == "labelled":
            has_result = self._of_head("done")
            return Decision(self._as("obeyed")) if has_result else self._ignored("no result yet")
        return await self._new_head()

    def _require_no_lag(self) -> None:
        """GitHub's API can be a moment behind its webhooks."""
        job, pull = self._job, self._pull
        agrees = job.sha == self._head and (pull.state == "open") == (job.kind != "closed")
        # Times are whole seconds, so the same second may be before the event or after it.
        is_behind = pull.updated_at is not None and pull.updated_at.timestamp() <= job.sent_at
        if is_behind and not agrees and job.kind != "labelled" and job.failures < _LAG_TRIES:
            raise Unavailable("The forge's API does not show this event yet")

    async def _new_head(self) -> Decision:
        job = self._job
        outdated = [each for each in self._active if each.sha != self._head]
        known = self._of_head("held", "queued", "done")
        if job.kind == "retargeted":
            outdated += known
        elif known or (job.kind != "reopened" and self._of_head("cancelled")):
            return Decision(self._as("obeyed"), [each for each in outdated if each.kind != "run"])
        is_cleared = await self._is_cleared()
        if not is_cleared and job.kind in ("opened", "pushed"):
            is_cleared = await self._author_may_write() and await self._may_write(job.sender)
        return Decision(
            self._as("queued" if is_cleared else "held", is_cleared=is_cleared), outdated
        )

    async def _run(self) -> Decision:
        job = self._job
        cancels = (each for each in self._others if each.kind == "cancel")
        if any(each.sent_at > job.sent_at for each in cancels):
            return self._ignored("it was cancelled before it arrived")
        if complaint := await self._about_suite():
            return Decision(self._as("obeyed", sha=self._head, note=complaint))
        # A short hash can be forged, and "the head" can change between the review and the command.
        is_exact = bool(re.fullmatch(COMMIT_PATTERN, job.sha))
        if not is_exact and not (self._head.startswith(job.sha) and await self._is_cleared()):
            note = "That command did not run: it needs the whole hash of the commit."
            return Decision(self._as("obeyed", sha=self._head, note=note))
        sha = job.sha if is_exact else self._head
        if sha != self._head and not await self._repo.has_commit(sha):
            note = f"That command did not run: there is no commit {sha}."
            return Decision(self._as("obeyed", sha=self._head, note=note))
        if any((e.state, e.sha, e.suite) == ("queued", sha, job.suite) for e in self._active):
            return self._ignored("that is queued already")
        outdated = [each for each in self._active if sha == self._head != each.sha]
        queued = self._as("queued", sha=sha, is_cleared=True)
        # The status stands for the default suite, which a milder one must not replace.
        usual = [e for e in self._others if (e.sha, e.suite) == (sha, "")]
        is_lacking = job.suite and not any(each.state in ("queued", "done") for each in usual)
        added = replace(queued, key=f"{job.key} default", suite="") if is_lacking else None
        return Decision(queued, outdated, added=added)

    def _cancel(self) -> Decision:
        ended = [e for e in self._active if e.state == "queued" and e.sent_at <= self._job.sent_at]
        return Decision(self._as("obeyed", sha="", is_owed=False), ended, "cancelled")

    async def _about_suite(self) -> str:
        # A configuration that cannot be read is the run's to report.
        with contextlib.suppress(InputError, Refused):
            if self._job.suite:
                config, _ = await base_config(self._repo, self._pull)
                try:
                    find_suite(self._job.suite, config)
                except InputError as error:
                    return f"That command did not run. {error}"
        return ""

    async def _is_cleared(self) -> bool:
        """Of the head. Only those who may write can push to the repository's own branches."""
        if any(each.is_cleared and each.sha == self._head for each in self._others):
            return True
        is_own_push = self._job.kind in ("opened", "pushed")
        return not (is_own_push or self._pull.is_from_fork or self._of_head("held")) and (
            await self._author_may_write()
        )

    async def _author_may_write(self) -> bool:
        return self._pull.user is not None and await self._may_write(self._pull.user.login)

    async def _may_write(self, login: str) -> bool:
        try:
            return await self._repo.may_write(login)
        except Refused as error:
            _log.warning("Cannot tell whether %s may write: %s", login, error)
            return False

    def _of_head(self, *states: State) -> list[Job]:
        return [each for each in self._others if each.sha == self._head and each.state in states]

    def _as(self, state: State, **changes: Any) -> Job:
        return replace(self._job, state=state, **changes)

    def _ignored(self, why: str) -> Decision:
        return Decision(self._as("ignored", note=why, is_owed=False))
