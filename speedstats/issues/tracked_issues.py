"""The bot's regression issues, and what each remembers."""

import base64
import contextlib
import re
import zlib
from dataclasses import dataclass, field, replace

import msgspec

from speedstats.github.records import Issue
from speedstats.github.repo import Repo
from speedstats.issues.recovery import Footing, Watched
from speedstats.results.records import Change, ParamValue

MOST_MEMO_BYTES = 20_000
_MOST_UNPACKED_BYTES = 2**22
_HEAD = re.compile(r"<!-- speedstats-signal ([A-Za-z0-9+/=]+) -->")
_BEFORE_REPORT = "\n<!-- report -->\n"


@dataclass(frozen=True, kw_only=True)
class Memo:
    """Hidden in the issue's text."""

    name: str
    change: Change
    where: dict[str, ParamValue] = field(default_factory=dict)
    signature: str = ""
    footing: Footing
    cases: tuple[Watched, ...]
    is_from_list: bool = False
    """Whether it came from a list of failures, so that a later list may show a recovery."""
    first_seen: str = ""
    """Markdown."""
    opened_by: str
    """A hash of that result, like `last_result`."""
    last_result: str
    as_of: str = ""
    """When the last result was measured."""
    earlier: int | None = None
    """The issue that had this cause before."""

    @property
    def is_recovered(self) -> bool:
        return all(case.is_recovered for case in self.cases)


@dataclass(frozen=True, kw_only=True)
class Ticket:
    issue: Issue
    memo: Memo
    report: str

    @property
    def is_open(self) -> bool:
        return self.issue.state == "open"


async def read_tickets(repo: Repo, name: str) -> list[Ticket]:
    """Anyone can write the hidden line, so only the bot's own issues count."""
    found = []
    for issue in await repo.own_issues():
        body = (issue.body or "").replace("\r\n", "\n")
        if (memo := _memo(body)) and memo.name == name:
            report = body.partition(_BEFORE_REPORT)[2]
            found.append(Ticket(issue=issue, memo=memo, report=report))
    return found


def within_limit(memo: Memo) -> Memo:
    """Of thousands of cases, the first stand for all."""
    while len(memo.cases) > 1 and len(_hidden(memo)) > MOST_MEMO_BYTES:
        memo = replace(memo, cases=memo.cases[: min(len(memo.cases) * 3 // 4, 2000)])
    return memo


def body_of(memo: Memo, standing: str, report: str) -> str:
    return (
        f"<!-- speedstats-signal {_hidden(memo)} -->\n{standing}\n{_BEFORE_REPORT}{report}".strip()
    )


def _hidden(memo: Memo) -> str:
    return base64.b64encode(zlib.compress(msgspec.json.encode(memo))).decode()


def _memo(body: str) -> Memo | None:
    if head := _HEAD.search(body):
        with contextlib.suppress(ValueError, zlib.error, msgspec.DecodeError):
            text = zlib.decompressobj().decompress(base64.b64decode(head[1]), _MOST_UNPACKED_BYTES)
            return msgspec.json.decode(text, type=Memo)
    return None
