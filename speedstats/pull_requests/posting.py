"""Telling a pull request about one commit: comment, labels and status.

Posting the same thing again changes nothing, so a failed attempt is repeated from the start.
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
from speedstats.plan import regating
from speedstats.plan.config import Config
from speedstats.pull_requests import comment_text, merge_policy
from speedstats.pull_requests.base_config import base_config
from speedstats.pull_requests.message import Message, Section, of_sections
from speedstats.pull_requests.sticky_comment import Memo, Sticky
from speedstats.results.records import Result

_ADVISORY = (
    "This pull request's own code wrote these numbers, so they are advisory. "
    "The gates are the base branch's."
)


@dataclass(frozen=True, kw_only=True)
class Manner:
    name: str | None = None
    is_untrusted: bool = False
    is_classic: bool = False
    only_on_problem: bool = False
    sets_status: bool = True
    check_run: bool = False
    fallback_url: str = ""
    """What the status links to where there is no comment."""
    dashboard_url: str = ""

    @property
    def context(self) -> str:
        """A stranger's result has its own, so that it can never satisfy a required status."""
        named = f"speedstats/{self.name}" if self.name else "speedstats"
        return f"{named} (advisory)" if self.is_untrusted else named


class Posting:
    def __init__(self, repo: Repo, pull: Pull, commit: str, manner: Manner) -> None:
        self._repo, self._pull, self._commit, self._manner = repo, pull, commit, manner
        self._sticky = Sticky(repo, pull.number, manner.context)
        self._is_head = commit == pull.head.sha
        self._is_read = False
        self.refusals: list[str] = []
        """One refused step does not stop the others."""
        self.is_shown = self.has_status = False

    @property
    def url(self) -> str:
        return self._sticky.url

    async def post(self, news: Message | Sequence[Section], remark: str = "") -> Message:
        """Returns what was said. Raises Unavailable."""
        with self._unless_refused("comment"):
            await self._sticky.read()
            self._is_read = True
        config, about_config = await self._config()
        acceptance = merge_policy.Acceptance()
        if self._is_head and self._is_read and not (self._manner.is_untrusted or about_config):
            with self._unless_refused("look-up of who accepted the slowdown"):
                acceptance = await merge_policy.read_acceptance(
                    self._repo, self._pull, config.pull_requests, self._sticky.memos
                )
        message, unwanted = self._decide(news, config, acceptance)
        if about_config and (message.state, message.tone) == ("success", "fail"):
            headline = "A gate failed, and the settings that say whether it binds cannot be read."
            message = replace(message, state="error", call="No verdict.", headline=headline)
        notes = [*filter(None, [remark]), *message.remarks, *about_config]
        if not self._is_head:
            notes.append(f"The pull request has since moved on to {self._pull.head.sha}.")
        message = replace(message, remarks=tuple(notes), dashboard_url=self._manner.dashboard_url)
        unwanted = {**acceptance.void, **unwanted} if self._is_head else {}
        # The reason is written first: once the label is gone, a second attempt could not know it.
        memo = self._memo(message, acceptance, unwanted)
        await self._comment(message, memo)
        if kept := [name for name in unwanted if not await self._remove_label(name)]:
            removed = {name: why for name, why in memo.removed.items() if name not in kept}
            notes.append(f"The bot was not allowed to take off the label {kept[0]}.")
            message = replace(message, remarks=tuple(notes))
            await self._comment(message, replace(memo, removed=removed))
        await self.set_status(message)
        return message

    async def set_status(self, message: Message) -> None:
        if not self._manner.sets_status:
            return
        repo, commit, context = self._repo, self._commit, self._manner.context
        with self._unless_refused("status"):
            url = self.url or self._manner.fallback_url
            await repo.set_status(commit, context, message.state, one_line(message.headline), url)
            self.has_status = True
        if self._manner.check_run:
            with self._unless_refused("check run"):
                text = await self._text(message)
                await repo.add_check_run(commit, context, message.state, message.headline, text)

    def _decide(
        self, news: Message | Sequence[Section], config: Config, acceptance: merge_policy.Acceptance
    ) -> tuple[Message, dict[str, str]]:
        if isinstance(news, Message):
            return news, {}
        if self._manner.is_untrusted:
            return advisory_message(news, config), {}
        return merge_policy.decide(news, self._pull, config.pull_requests, acceptance)

    async def _config(self) -> tuple[Config, list[str]]:
        try:
            return (await base_config(self._repo, self._pull))[0], []
        except (InputError, Refused) as error:
            return Config(), [f"The base branch's settings were not applied: {error}"]

    def _memo(
        self, message: Message, acceptance: merge_policy.Acceptance, unwanted: dict[str, str]
    ) -> Memo:
        old = self._sticky.memo
        is_same = old.commit == self._commit
        still_off = {
            n: why for n, why in old.removed.items() if is_same and not self._pull.label(n)
        }
        stale = acceptance.stale_labelling
        new = replace(
            old,
            commit=self._commit,
            push=comment_text.Push.of(message, self._commit) or (old.push if is_same else None),
            gives_way=bool(message.command),
            stale_labelling=old.stale_labelling if stale is None and is_same else stale,
            removed=still_off | unwanted,
        )
        return new.with_earlier(None if is_same else old.push)

    async def _comment(self, message: Message, memo: Memo) -> None:
        sticky = self._sticky
        is_quiet = message.tone != "fail" and message.state == "success"
        if not self._is_read or (self._manner.only_on_problem and is_quiet and not sticky.exists):
            return
        with self._unless_refused("comment"):
            if await self._may_replace(sticky.memo):
                said = [f"The label {n} was taken off: {why}." for n, why in memo.removed.items()]
                message = replace(message, remarks=(*said, *message.remarks))
                await sticky.write(memo, await self._text(message))
                self.is_shown = True
            elif memo.push:
                await sticky.write(sticky.memo.with_earlier(memo.push), sticky.text)

    async def _may_replace(self, shown: Memo) -> bool:
        if self._is_head or shown.gives_way or shown.commit in ("", self._commit):
            return True
        is_newest = shown.commit == self._pull.head.sha
        return not is_newest and await self._repo.descends(self._commit, shown.commit)

    async def _remove_label(self, name: str) -> bool:
        with self._unless_refused("removal of a label"):
            if label := self._pull.label(name):
                await self._repo.remove_label(self._pull.number, label)
            return True
        return False

    async def _text(self, message: Message) -> str:
        return await asyncio.to_thread(
            comment_text.render, message, self._commit, is_classic=self._manner.is_classic
        )

    @contextlib.contextmanager
    def _unless_refused(self, what: str) -> Iterator[None]:
        try:
            yield
        except Refused as error:
            self.refusals.append(f"The {what} was refused: {error}.")


def advisory_message(sections: Sequence[Section], config: Config) -> Message:
    regated = [
        replace(each, content=regating.advisory(each.content, config))
        for each in sections
        if isinstance(each.content, Result)
    ]
    return replace(of_sections(regated), remarks=(_ADVISORY,))
