"""The one comment that the bot keeps up to date on a pull request, and the state hidden in it.

`scripts/action_notice.py` edits this comment too, where speedstats is not installed.
"""

import base64
import contextlib
import re
from dataclasses import dataclass, field, replace

import msgspec

from speedstats.core.text import clipped
from speedstats.github.client import Refused, Unavailable
from speedstats.github.records import Comment, is_same
from speedstats.github.repo import Repo
from speedstats.pull_requests import comment_wording as wording
from speedstats.pull_requests.comment_layout import TITLE_CHARACTERS
from speedstats.pull_requests.message import Message, StatusState
from speedstats.reports.markup import escape, folded
from speedstats.reports.verdicts import MARKERS
from speedstats.results.records import Marker

_MAX_EARLIER_PUSHES = 5
_HIDDEN_LINE = re.compile(r"<!-- speedstats ([A-Za-z0-9+/=]+) -->\r?\n")
_BEFORE_EARLIER = "\n<!-- earlier -->\n"
_RESULT_START, _RESULT_END = "<!-- result -->\n", "\n<!-- end of result -->"


@dataclass(frozen=True)
class Push:
    commit: str
    tone: Marker
    headline: str

    def line(self) -> str:
        return f"- {MARKERS[self.tone]} {escape(self.commit)}: {escape(self.headline)}"


@dataclass(frozen=True, kw_only=True)
class Acceptable:
    """This is an outcome that the accepting label can turn into a pass, before it does so."""

    state: StatusState
    tone: Marker | None
    advice: str
    headline: str
    has_changed_outputs: bool = False

    @staticmethod
    def of(message: Message) -> "Acceptable":
        return Acceptable(
            state=message.state,
            tone=message.tone,
            advice=message.advice,
            headline=_short_headline(message),
            has_changed_outputs=message.has_changed_outputs,
        )

    def message(self) -> Message:
        return Message(**vars(self))


@dataclass(frozen=True, kw_only=True)
class Memo:
    """The comment's first line stores this state, so the fields must keep their names."""

    name: str
    commit: str = ""
    push: Push | None = None
    """Once the commit has a result, this is its future entry in the list of earlier pushes."""
    gives_way: bool = False
    """Any other commit may replace this one, because it is not being measured."""
    stale_labelling: int | None = None
    """This is the id of the last event that added the accepting label before this commit was
    shown. It is 0 if there was none, and None until that could be looked up."""
    removed: dict[str, str] = field(default_factory=dict)
    """This maps each label that was removed for this commit to the reason."""
    earlier: tuple[Push, ...] = ()
    acceptable: Acceptable | None = None
    """With this, the accepting label can be applied later, without the result files."""
    accepted_by: str | None = None
    has_check_run: bool = False

    @property
    def last_tone(self) -> Marker | None:
        """Return the tone of the last result, which may be that of an earlier push."""
        return next((push.tone for push in (self.push, *self.earlier) if push), None)

    def moved_to(self, commit: str) -> "Memo":
        if commit == self.commit:
            return self
        return Memo(name=self.name, commit=commit, earlier=self.earlier).with_earlier(self.push)

    def showing(self, message: Message) -> "Memo":
        push = self.push
        if (message.sections or self.acceptable) and message.tone:
            push = Push(self.commit, message.tone, _short_headline(message))
        return replace(self, push=push, gives_way=bool(message.command))

    def with_earlier(self, push: Push | None) -> "Memo":
        pushes = {each.commit: each for each in reversed([push, *self.earlier]) if each}
        kept = [each for each in reversed(pushes.values()) if each.commit != self.commit]
        return replace(self, earlier=tuple(kept[:_MAX_EARLIER_PUSHES]))


class StickyComment:
    def __init__(self, repo: Repo, number: int, name: str) -> None:
        self._repo, self._number = repo, number
        self._comments: list[Comment] = []
        self.memo = Memo(name=name)
        self.all_memos: list[Memo] = []
        """These include the memos of the bot's comments under other names."""

    @property
    def exists(self) -> bool:
        return bool(self._comments)

    @property
    def url(self) -> str:
        return self._comments[0].html_url if self._comments else ""

    @property
    def text(self) -> str:
        body = (self._comments[0].body or "").replace("\r\n", "\n")
        return f"{body}\n".partition("\n")[2].rsplit(_BEFORE_EARLIER, 1)[0]

    def folded_result(self) -> str:
        """Return the result that is shown, for a place under a new opening."""
        first = self.text.split(_RESULT_START)[-1].partition(_RESULT_END)[0].strip()
        return folded(wording.AS_FIRST_POSTED, f"{_RESULT_START}\n{first}\n{_RESULT_END}")

    async def read(self) -> None:
        """Find the comment. Anyone can post the hidden line, so the author must match too."""
        login, own = await self._repo.own_login(), []
        async for comment in self._repo.comments(self._number):
            if comment.user and is_same(comment.user.login, login) and (memo := _memo(comment)):
                own.append((comment, memo))
        own.reverse()  # Of several with one name, the newest counts.
        self.all_memos = [memo for _, memo in own]
        named = [(comment, memo) for comment, memo in own if memo.name == self.memo.name]
        self._comments = [comment for comment, _ in named]
        self.memo = named[0][1] if named else self.memo

    async def write(self, memo: Memo, text: str, *, notify: bool = False) -> None:
        """An edit notifies nobody, so `notify` replaces the comment with a new one."""
        hidden = base64.b64encode(msgspec.json.encode(memo)).decode()
        earlier = folded(wording.EARLIER_PUSHES, "\n".join(push.line() for push in memo.earlier))
        body = f"<!-- speedstats {hidden} -->\n{text}{_BEFORE_EARLIER}{earlier}".rstrip()
        if notify or not self._comments:
            await self._add(body)
        first, *duplicates = self._comments
        for duplicate in duplicates:
            await self._repo.delete_comment(duplicate)
        try:
            if first.body != body:
                await self._repo.edit_comment(first, body)
        except Refused as error:
            if error.status == 404:
                raise Unavailable("The comment was deleted just now") from error
            raise
        self._comments, self.memo = [replace(first, body=body)], memo

    async def _add(self, body: str) -> None:
        try:
            added = await self._repo.add_comment(self._number, body)
        except Refused:
            if self._comments:
                return  # It is better to edit the old comment than to leave its result standing.
            raise
        await self.read()  # Another job, or a request that seemed lost, may have added one too.
        if all(each.id != added.id for each in self._comments):
            self._comments.insert(0, added)


def _short_headline(message: Message) -> str:
    return clipped(message.headline, TITLE_CHARACTERS).encode(errors="replace").decode()


def _memo(comment: Comment) -> Memo | None:
    if hidden := _HIDDEN_LINE.match(comment.body or ""):
        with contextlib.suppress(ValueError, msgspec.DecodeError):
            return msgspec.json.decode(base64.b64decode(hidden[1]), type=Memo)
    return None
