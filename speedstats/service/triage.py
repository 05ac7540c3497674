"""Deciding what to do with a new job: measure it, hold it for approval, or ignore it.

Events come late, twice and out of order, so the pull request's current state decides.
"""

import contextlib
import logging
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from speedstats.core.errors import InputError
from speedstats.github.client import Refused, Unavailable
from speedstats.github.records import COMMIT_PATTERN, Pull, is_same
from speedstats.github.repo import Repo
from speedstats.plan.job import find_suite
from speedstats.pull_requests import comment_wording as wording
from speedstats.pull_requests.base_config import base_config
from speedstats.service.jobs import Decision, Job, State

_LAG_TRIES = 4
_ACTIVE = ("draft", "held", "queued")
_NAME_THE_PUSHER = ("opened", "pushed")
_LACK_THE_PUSHER = ("missed", "ready", "retitled")
_log = logging.getLogger(__name__)


class Triage:
    def __init__(
        self, repo: Repo, pull: Pull, job: Job, others: Sequence[Job], bots: Collection[str]
    ) -> None:
        self._repo, self._pull, self._job, self._others = repo, pull, job, others
        self._head = pull.head.sha
        # The owner of a fork decides what a bot finds there, and so what it pushes.
        self._bots = () if pull.is_from_fork else bots
        self._active = [each for each in others if each.state in _ACTIVE]

    async def decide(self) -> Decision:
        job = self._job
        if job.kind not in ("run", "cancel", "labelled", "enqueued"):
            self._require_no_lag()
        if self._pull.state != "open":
            ended = [each for each in self._active if each.state != "draft"]
            closed = self._as("obeyed", is_owed=False)
            return Decision(closed, ended, "cancelled", is_refused=job.kind == "run")
        if job.kind in ("run", "cancel"):
            if not await self._is_writer(job.sender):
                return self._ignored(f"{job.sender} has no write access")
            return await self._run_command() if job.kind == "run" else self._cancel_command()
        if job.kind == "enqueued":
            return Decision(self._as("obeyed"))
        if job.kind == "closed" or job.sha != self._head:
            return self._ignored("the pull request has moved on")
        if job.kind == "labelled":
            has_result = self._of_head("done")
            return Decision(self._as("obeyed")) if has_result else self._ignored("no result yet")
        if job.kind == "retitled" and not self._of_head("draft"):
            return self._ignored("it was not a draft")
        return await self._new_head()

    def _require_no_lag(self) -> None:
        """GitHub's API can be a moment behind its webhooks."""
        job, pull = self._job, self._pull
        agrees = job.sha == self._head and (pull.state == "open") == (job.kind != "closed")
        agrees = agrees and not (job.kind == "ready" and pull.draft)
        # Times are whole seconds, so the same second may be before the event or after it.
        is_behind = pull.updated_at is not None and pull.updated_at.timestamp() <= job.sent_at
        if is_behind and not agrees and job.failures < _LAG_TRIES:
            raise Unavailable("The forge's API does not show this event yet")

    async def _new_head(self) -> Decision:
        job = self._job
        outdated = [each for each in self._active if each.sha != self._head]
        known = self._of_head("draft", "held", "queued", "done")
        replaced = [each for each in known if self._replaces(each)]
        is_stopped = job.kind not in ("reopened", "retargeted") and self._of_head("cancelled")
        if len(known) > len(replaced) or (is_stopped and not replaced):
            return Decision(self._as("obeyed"), [each for each in outdated if each.kind != "run"])
        is_cleared = await self._is_head_cleared()
        state: State = "draft" if self._pull.draft else "queued" if is_cleared else "held"
        return Decision(self._as(state, is_cleared=is_cleared), [*outdated, *replaced])

    def _replaces(self, earlier: Job) -> bool:
        """Return whether this event overturns an earlier decision about the same commit."""
        if self._job.kind == "retargeted" or (earlier.state == "draft" and not self._pull.draft):
            return True
        was_in_doubt = earlier.kind in _LACK_THE_PUSHER and not earlier.is_cleared
        return was_in_doubt and self._job.kind in _NAME_THE_PUSHER

    async def _run_command(self) -> Decision:
        job = self._job
        cancels = (each for each in self._others if each.kind == "cancel")
        if any(each.sent_at > job.sent_at for each in cancels):
            return self._ignored("it was cancelled before it arrived")
        if error := await self._suite_error():
            return self._rejected(wording.NO_SUCH_SUITE.format(error=error))
        # A short hash can be forged, and "the head" can change between the review and the command.
        is_exact = bool(re.fullmatch(COMMIT_PATTERN, job.sha))
        if not is_exact and not (self._head.startswith(job.sha) and await self._is_head_cleared()):
            return self._rejected(wording.NEEDS_FULL_HASH)
        sha = job.sha if is_exact else self._head
        if sha != self._head and not await self._repo.has_commit(sha):
            return self._rejected(wording.NO_SUCH_COMMIT.format(commit=sha))
        if any((e.state, e.sha, e.suite) == ("queued", sha, job.suite) for e in self._active):
            return replace(self._ignored("the same run is queued already"), is_refused=False)
        outdated = [each for each in self._active if sha == self._head != each.sha]
        queued = self._as("queued", sha=sha, is_cleared=True)
        # A milder suite must not decide the status alone, so the default suite runs too.
        default_runs = [e for e in self._others if (e.sha, e.suite) == (sha, "")]
        needs_default = job.suite and not any(
            each.state in ("queued", "done") for each in default_runs
        )
        added = replace(queued, key=f"{job.key} default", suite="") if needs_default else None
        return Decision(queued, outdated, added=added)

    def _cancel_command(self) -> Decision:
        ended = [e for e in self._active if e.state == "queued" and e.sent_at <= self._job.sent_at]
        return Decision(self._as("obeyed", sha="", is_owed=False), ended, "cancelled")

    async def _suite_error(self) -> InputError | None:
        # If the configuration cannot be read, the run will report that.
        with contextlib.suppress(InputError, Refused):
            if self._job.suite:
                config, _ = await base_config(self._repo, self._pull)
                try:
                    find_suite(self._job.suite, config)
                except InputError as error:
                    return error
        return None

    async def _is_head_cleared(self) -> bool:
        """Return whether the head was approved, or both its author and its pusher may run code."""
        job, pull = self._job, self._pull
        if any(each.is_cleared and each.sha == self._head for each in self._others):
            return True
        if not (pull.user and await self._may_run_code(pull.user.login)):
            return False
        if job.kind in _NAME_THE_PUSHER:
            return await self._may_run_code(job.sender)
        if job.kind in _LACK_THE_PUSHER:
            push = await self._repo.push_of_head(pull)
            return push is not None and await self._may_run_code(push.login)
        # Without evidence to the contrary, a writer pushed to the repository's own branch.
        was_refused = self._of_head("draft", "held", "cancelled", "superseded")
        return not (pull.is_from_fork or was_refused)

    async def _may_run_code(self, login: str) -> bool:
        return any(is_same(login, bot) for bot in self._bots) or await self._is_writer(login)

    async def _is_writer(self, login: str) -> bool:
        try:
            return await self._repo.has_write_access(login)
        except Refused as error:
            _log.warning("Cannot tell whether %s has write access: %s", login, error)
            return False

    def _of_head(self, *states: State) -> list[Job]:
        return [each for each in self._others if each.sha == self._head and each.state in states]

    def _as(self, state: State, **changes: Any) -> Job:
        return replace(self._job, state=state, **changes)

    def _rejected(self, remark: str) -> Decision:
        return Decision(self._as("obeyed", sha=self._head, note=remark), is_refused=True)

    def _ignored(self, reason: str) -> Decision:
        return Decision(self._as("ignored", note=reason, is_owed=False), is_refused=True)
