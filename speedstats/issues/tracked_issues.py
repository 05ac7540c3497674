"""Reads and writes the state that each regression issue keeps in a hidden marker."""

import base64
import contextlib
import re
import zlib
from dataclasses import dataclass, field, replace

import msgspec

from speedstats.github.records import Issue
from speedstats.github.repo import Repo
from speedstats.issues.recovery import WatchedCase
from speedstats.issues.snapshot import Fingerprint
from speedstats.results.records import Change, ParamValue

_MAX_MEMO_BYTES = 20_000
_MAX_UNPACKED_BYTES = 2**22
_MARKER = re.compile(r"<!-- speedstats-signal ([A-Za-z0-9+/=]+) -->")
_BEFORE_REPORT = "\n<!-- report -->\n"


@dataclass(frozen=True, kw_only=True)
class Memo:
    """A memo is stored in the issue's hidden marker, so its fields must keep their names."""

    name: str
    change: Change
    where: dict[str, ParamValue] = field(default_factory=dict)
    signature: str = ""
    footing: Fingerprint
    cases: tuple[WatchedCase, ...]
    is_from_list: bool = False
    """If the issue came from a list of failures, absence from a later list is a recovery."""
    first_seen: str = ""
    """This Markdown names the commits at which the cause first appeared."""
    opened_by: str
    last_result: str
    """These two are the hashes of the first snapshot and of the latest one."""
    as_of: str = ""
    """The latest snapshot was measured at this time."""
    earlier: int | None = None
    """This is the number of the previous issue with the same cause."""

    @property
    def is_recovered(self) -> bool:
        return all(case.is_recovered for case in self.cases)


@dataclass(frozen=True, kw_only=True)
class TrackedIssue:
    issue: Issue
    memo: Memo
    report: str

    @property
    def is_open(self) -> bool:
        return self.issue.state == "open"


async def read_tracked_issues(repo: Repo, name: str) -> list[TrackedIssue]:
    """Read the tracked issues. Anyone can copy a marker, so only the bot's own issues count."""
    found = []
    for issue in await repo.own_issues():
        body = (issue.body or "").replace("\r\n", "\n")
        if (memo := _decode(body)) and memo.name == name:
            report = body.partition(_BEFORE_REPORT)[2]
            found.append(TrackedIssue(issue=issue, memo=memo, report=report))
    return found


def within_limit(memo: Memo) -> Memo:
    """Drop the last cases until the memo fits into an issue. The first then stand for all."""
    while len(memo.cases) > 1 and len(_encode(memo)) > _MAX_MEMO_BYTES:
        memo = replace(memo, cases=memo.cases[: min(len(memo.cases) * 3 // 4, 2000)])
    return memo


def issue_body(memo: Memo, progress: str, report: str) -> str:
    marker = f"<!-- speedstats-signal {_encode(memo)} -->"
    return f"{marker}\n{progress}\n{_BEFORE_REPORT}{report}".strip()


def _encode(memo: Memo) -> str:
    return base64.b64encode(zlib.compress(msgspec.json.encode(memo))).decode()


def _decode(body: str) -> Memo | None:
    if match := _MARKER.search(body):
        with contextlib.suppress(ValueError, zlib.error, msgspec.DecodeError):
            text = zlib.decompressobj().decompress(base64.b64decode(match[1]), _MAX_UNPACKED_BYTES)
            return msgspec.json.decode(text, type=Memo)
    return None
