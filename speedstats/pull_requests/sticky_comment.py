"""The bot's one comment on a pull request, and what that comment remembers."""

import base64
import contextlib
import re
from dataclasses import dataclass, field, replace

import msgspec

from speedstats.github.client import Refused, Unavailable
from speedstats.github.records import Comment, is_same
from speedstats.github.repo import Repo
from speedstats.pull_requests.comment_text import Push, earlier_pushes

EARLIER_PUSHES = 5
_HEAD = re.compile(r"<!-- speedstats ([A-Za-z0-9+/=]+) -->\r?\n")
_BEFORE_EARLIER = "\n<!-- earlier -->\n"


@dataclass(frozen=True, kw_only=True)
class Memo:
    """Hidden in the comment's first line."""

    name: str
    commit: str = ""
    push: Push | None = None
    """What the list of earlier pushes will say of it. None until it has a result."""
    gives_way: bool = False
    """Whether any commit may take its place, since nothing is being measured for this one."""
    stale_labelling: int | None = None
    """The last time that a slowdown was accepted before this commit was shown: 0 for never, and
    None until that could be looked up."""
    removed: dict[str, str] = field(default_factory=dict)
    """Labels that were taken off for this commit, and why."""
    earlier: tuple[Push, ...] = ()

    def with_earlier(self, push: Push | None) -> "Memo":
        pushes = {each.commit: each for each in reversed([push, *self.earlier]) if each}
        kept = [each for each in reversed(pushes.values()) if each.commit != self.commit]
        return replace(self, earlier=tuple(kept[:EARLIER_PUSHES]))


class Sticky:
    def __init__(self, repo: Repo, number: int, name: str) -> None:
        self._repo, self._number = repo, number
        self._comments: list[Comment] = []
        self.memo = Memo(name=name)
        self.memos: list[Memo] = []
        """Of the bot's comments under every name."""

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

    async def read(self) -> None:
        """Anyone can post the hidden line, so the author must match too."""
        login, own = await self._repo.own_login(), []
        async for comment in self._repo.comments(self._number):
            if comment.user and is_same(comment.user.login, login) and (memo := _memo(comment)):
                own.append((comment, memo))
        self.memos = [memo for _, memo in own]
        named = [(comment, memo) for comment, memo in own if memo.name == self.memo.name]
        self._comments = [comment for comment, _ in named]
        self.memo = named[0][1] if named else self.memo

    async def write(self, memo: Memo, text: str) -> None:
        hidden = base64.b64encode(msgspec.json.encode(memo)).decode()
        parts = [f"<!-- speedstats {hidden} -->\n", text, _BEFORE_EARLIER]
        body = "".join([*parts, earlier_pushes(memo.earlier)]).rstrip()
        if not self._comments:
            added = await self._repo.add_comment(self._number, body)
            await self.read()  # Another job, or a request that seemed lost, may have added one too.
            self._comments = self._comments or [added]
        first, *twins = self._comments
        for twin in twins:
            await self._repo.delete_comment(twin)
        if first.body != body:
            await self._edit(first, body)
        self._comments, self.memo = [replace(first, body=body)], memo

    async def _edit(self, comment: Comment, body: str) -> None:
        try:
            await self._repo.edit_comment(comment, body)
        except Refused as error:
            if error.status == 404:
                raise Unavailable("The comment was deleted just now") from error
            raise


def _memo(comment: Comment) -> Memo | None:
    if head := _HEAD.match(comment.body or ""):
        with contextlib.suppress(ValueError, msgspec.DecodeError):
            return msgspec.json.decode(base64.b64decode(head[1]), type=Memo)
    return None
