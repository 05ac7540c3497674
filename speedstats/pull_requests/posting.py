"""Posting the outcome of one commit on a pull request: its comment, labels and status.

Posting is idempotent, so a failed attempt is repeated from the start.
"""

import asyncio
import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from speedstats.core.errors import InputError
from speedstats.core.text import one_line
from speedstats.github.client import Refused
from speedstats.github.records import Pull
from speedstats.github.repo import Repo
from speedstats.plan.config import Config
from speedstats.pull_requests import comment_layout, merge_policy
from speedstats.pull_requests import comment_wording as wording
from speedstats.pull_requests.base_config import base_config
from speedstats.pull_requests.merge_policy import Acceptance, Decision
from speedstats.pull_requests.message import Message, Section
from speedstats.pull_requests.sticky_comment import Acceptable, Memo, StickyComment
from speedstats.reports.markup import blocks

Content = Message | Acceptable | Sequence[Section]
"""An `Acceptable` stands for the result that the comment already shows."""
_ADVISORY = " (advisory)"


@dataclass(frozen=True, kw_only=True)
class PostOptions:
    name: str | None = None
    is_untrusted: bool = False
    is_classic: bool = False
    only_on_problem: bool = False
    sets_status: bool = True
    check_run: bool = False
    fallback_url: str = ""
    """The status links here when there is no comment."""
    dashboard_url: str = ""

    @property
    def context(self) -> str:
        """An untrusted result has its own status name, so it cannot satisfy a required status."""
        named = f"speedstats/{self.name}" if self.name else "speedstats"
        return named + _ADVISORY if self.is_untrusted else named

    def as_recorded_in(self, memo: Memo) -> "PostOptions":
        """Return the options that post to the same comment, status and check run again."""
        return replace(
            self,
            name=memo.name.removesuffix(_ADVISORY).partition("/")[2] or None,
            is_untrusted=memo.name.endswith(_ADVISORY),
            check_run=memo.has_check_run,
        )


class Posting:
    """A step that the forge refuses is listed in `refusals`, and the other steps still run."""

    def __init__(self, repo: Repo, pull: Pull, commit: str, options: PostOptions) -> None:
        self._repo, self._pull, self.commit, self._options = repo, pull, commit, options
        self.comment = StickyComment(repo, pull.number, options.context)
        self._is_head = commit == pull.head.sha
        self.refusals: list[str] = []
        self._is_read = self.is_shown = self.has_status = False
        self._earlier_result = ""

    async def post(self, content: Content, remark: str = "") -> Message:
        """Return the message that was posted. Raise `Unavailable` if a retry may help."""
        decision, acceptance = await self._judge(content)
        message, is_repeat = decision.message, isinstance(content, Acceptable)
        notes = [*filter(None, [remark]), *message.remarks]
        if not self._is_head:
            notes.append(wording.NEWER_HEAD.format(commit=self._pull.head.sha))
        message = replace(
            message,
            remarks=tuple(notes),
            dashboard_url=self._options.dashboard_url,
            repository_url=self._repo.web_url,
        )
        to_remove = acceptance.invalid_labels | decision.to_remove if self._is_head else {}
        # The reason is written first: once the label is gone, a second attempt could not know it.
        memo = self._memo(decision, acceptance, to_remove)
        was_accepted = self.comment.memo.commit == self.commit and self.comment.memo.accepted_by
        self._earlier_result = self.comment.folded_result() if is_repeat else ""
        if not (is_repeat and memo == self.comment.memo):
            await self._write_comment(message, memo)
        if kept := [name for name in to_remove if not await self._remove_label(name)]:
            removed = {name: reason for name, reason in memo.removed.items() if name not in kept}
            notes.append(wording.LABEL_NOT_REMOVED.format(label=kept[0]))
            message = replace(message, remarks=tuple(notes))
            await self._write_comment(message, replace(memo, removed=removed))
        await self.set_status(message)
        accepted_by = memo.accepted_by if memo.acceptable else None
        if self._options.is_untrusted and (accepted_by or was_accepted or is_repeat):
            await self._set_status_of_fork(accepted_by)
        return message

    async def post_for_queue(self, sections: Sequence[Section], queued_commit: str) -> Message:
        """Judge a merge queue's commit under the pull request's labels, and set only its status."""
        message = (await self._judge(sections))[0].message
        self.commit = queued_commit
        # The comment describes another commit, so the status links to the job.
        self.comment = StickyComment(self._repo, self._pull.number, self._options.context)
        await self.set_status(message)
        return message

    async def set_status(self, message: Message) -> None:
        if not self._options.sets_status:
            return
        repo, commit, context = self._repo, self.commit, self._options.context
        with self._unless_refused("status"):
            await repo.set_status(
                commit, context, message.state, one_line(message.headline), self._url
            )
            self.has_status = True
        if self._options.check_run:
            with self._unless_refused("check run"):
                text = await self._render(message)
                await repo.add_check_run(commit, context, message.state, message.headline, text)

    @property
    def _url(self) -> str:
        return self.comment.url or self._options.fallback_url

    async def _set_status_of_fork(self, accepted_by: str | None) -> None:
        """Set the status that can be required. Only a person's acceptance passes it."""
        context = self._options.context.removesuffix(_ADVISORY)
        state, text = "pending", wording.FORK_NOT_ACCEPTED
        if accepted_by:
            state, text = "success", wording.FORK_ACCEPTED_BY.format(login=accepted_by)
        with self._unless_refused("status"):
            await self._repo.set_status(self.commit, context, state, text, self._url)

    async def _judge(self, content: Content) -> tuple[Decision, Acceptance]:
        with self._unless_refused("comment"):
            await self.comment.read()
            self._is_read = True
        config, config_errors = await self._config()
        acceptance = Acceptance()
        if self._is_head and self._is_read and not config_errors:
            with self._unless_refused("look-up of who accepted the slowdown"):
                acceptance = await merge_policy.read_acceptance(
                    self._repo, self._pull, config.pull_requests, self.comment.all_memos
                )
        decision = self._decide(content, config, acceptance)
        message = replace(decision.message, remarks=(*decision.message.remarks, *config_errors))
        if config_errors and (message.state, message.tone) == ("success", "fail"):
            headline = wording.UNKNOWN_IF_ENFORCED
            message = replace(message, state="error", advice=wording.NO_VERDICT, headline=headline)
        return replace(decision, message=message), acceptance

    def _decide(self, content: Content, config: Config, acceptance: Acceptance) -> Decision:
        policy = config.pull_requests
        if isinstance(content, Message):
            return Decision(content)
        if self._options.is_untrusted:
            if isinstance(content, Acceptable):
                return merge_policy.decide_advisory(content.message(), policy, acceptance)
            message = merge_policy.advisory_message(content, config)
            return merge_policy.decide_advisory(message, policy, acceptance)
        if isinstance(content, Acceptable):
            return merge_policy.decide_again(content, self._pull, policy, acceptance)
        return merge_policy.decide(content, self._pull, policy, acceptance)

    async def _config(self) -> tuple[Config, list[str]]:
        try:
            return (await base_config(self._repo, self._pull))[0], []
        except (InputError, Refused) as error:
            return Config(), [wording.CONFIG_NOT_APPLIED.format(error=error)]

    def _memo(self, decision: Decision, acceptance: Acceptance, to_remove: dict[str, str]) -> Memo:
        memo = replace(
            self.comment.memo.moved_to(self.commit),
            acceptable=decision.acceptable,
            accepted_by=acceptance.accepted_by,
            has_check_run=self._options.check_run,
        ).showing(decision.message)
        if acceptance.stale_labelling is not None:
            memo = replace(memo, stale_labelling=acceptance.stale_labelling)
        absent = {name: why for name, why in memo.removed.items() if not self._pull.label(name)}
        return replace(memo, removed=absent | to_remove)

    async def _write_comment(self, message: Message, memo: Memo) -> None:
        comment = self.comment
        is_fine = message.tone != "fail" and message.state == "success"
        # A fork's numbers can be accepted only once a comment has shown them.
        is_needless = self._options.only_on_problem and is_fine and not memo.acceptable
        if not self._is_read or (is_needless and not comment.exists):
            return
        with self._unless_refused("comment"):
            if await self._may_replace(comment.memo):
                removals = [
                    wording.LABEL_REMOVED.format(label=name, reason=reason)
                    for name, reason in memo.removed.items()
                ]
                message = replace(message, remarks=(*removals, *message.remarks))
                is_new_failure = message.tone == "fail" and comment.memo.last_tone != "fail"
                await comment.write(memo, await self._render(message), notify=is_new_failure)
                self.is_shown = True
            elif memo.push:
                await comment.write(comment.memo.with_earlier(memo.push), comment.text)

    async def _may_replace(self, shown: Memo) -> bool:
        """An older commit's result must not replace that of a newer commit."""
        if self._is_head or shown.gives_way or shown.commit in ("", self.commit):
            return True
        is_newest = shown.commit == self._pull.head.sha
        return not is_newest and await self._repo.descends(self.commit, shown.commit)

    async def _remove_label(self, name: str) -> bool:
        with self._unless_refused("removal of a label"):
            if label := self._pull.label(name):
                await self._repo.remove_label(self._pull.number, label)
            return True
        return False

    async def _render(self, message: Message) -> str:
        text = await asyncio.to_thread(
            comment_layout.render, message, self.commit, is_classic=self._options.is_classic
        )
        return blocks(text.rstrip(), self._earlier_result) + "\n"

    @contextlib.contextmanager
    def _unless_refused(self, step: str) -> Iterator[None]:
        try:
            yield
        except Refused as error:
            self.refusals.append(f"The {step} was refused: {error}.")
