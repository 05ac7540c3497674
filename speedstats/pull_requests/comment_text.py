"""A message as a pull request's comment, within a given size."""

import bisect
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from speedstats.core.text import log_tail
from speedstats.pull_requests.message import Message, Section, summarize
from speedstats.reports import classic, markdown
from speedstats.reports.markup import blocks, code, escape, folded
from speedstats.reports.verdicts import MARKERS, urgency
from speedstats.results.records import Fault, Marker

COMMENT_BYTES = 56_000
"""GitHub takes 65,536 characters. The rest is for the hidden line and the earlier pushes."""
MOST_SECTIONS = 20
_SHORT_CHARACTERS = 150
_LEAST_ROW_BYTES = 40


@dataclass(frozen=True, kw_only=True)
class Push:
    commit: str
    tone: Marker
    headline: str

    @staticmethod
    def of(message: Message, commit: str) -> "Push | None":
        if not (message.sections and message.tone):
            return None
        headline = message.headline[:_SHORT_CHARACTERS].encode(errors="replace").decode()
        return Push(commit=commit, tone=message.tone, headline=headline)


def render(
    message: Message, commit: str, *, is_classic: bool = False, most_bytes: int = COMMENT_BYTES
) -> str:
    """Each section loses its mildest rows until all fit."""
    marker = MARKERS[message.tone] if message.tone else "⏳"
    outcome = f"{escape(message.headline)} {escape(message.detail)}".strip()
    opening = blocks(
        f"**{marker} {escape(message.call)}** {outcome}",
        *map(escape, message.remarks),
        code([message.command]),
        " · ".join([f"speedstats, for commit {escape(commit)}", *_links(message)])
        if commit
        else "",
    )
    titles = [_title(each) if len(message.sections) > 1 else "" for each in message.sections]
    bodies = [_body(each, is_classic) for each in message.sections]

    def text(rows: int) -> str:
        return blocks(opening, *(blocks(t, b(rows)) for t, b in zip(titles, bodies, strict=True)))

    def is_too_long(rows: int) -> bool:
        return len(text(rows).encode()) > most_bytes

    contents = (each.content for each in message.sections)
    most = max((len(c.cases) for c in contents if not isinstance(c, Fault)), default=0)
    most = min(most, most_bytes // _LEAST_ROW_BYTES)
    rows = bisect.bisect(range(most), False, key=is_too_long) - 1 if is_too_long(most) else most
    if rows < 0:
        return blocks(opening, *titles, "There is no room for the details.") + "\n"
    return text(rows) + "\n"


def earlier_pushes(pushes: Sequence[Push]) -> str:
    lines = [f"- {MARKERS[p.tone]} {escape(p.commit)}: {escape(p.headline)}" for p in pushes]
    return folded("Earlier pushes", "\n".join(lines))


def _links(message: Message) -> Iterator[str]:
    for section in message.sections if message.dashboard_url else ():
        content = section.content
        if not isinstance(content, Fault) and re.fullmatch("[0-9a-f]{1,64}", content.run_id):
            text = (
                escape(section.title, _SHORT_CHARACTERS)
                if len(message.sections) > 1
                else "this run"
            )
            url = f"{message.dashboard_url.rstrip('/')}/runs/{content.run_id}.html"
            yield f"[{text} on the dashboard]({url})"


def _title(section: Section) -> str:
    summary = summarize(section)
    texts = (section.title, summary.headline, summary.detail)
    title, headline, detail = (escape(text, _SHORT_CHARACTERS) for text in texts)
    return f"### {MARKERS[summary.tone]} {title}\n\n{headline} {detail}".strip()


def _body(section: Section, is_classic: bool) -> Callable[[int], str]:
    content = section.content
    if isinstance(content, Fault):
        return lambda rows: blocks(
            escape(content.message), markdown.log_text(log_tail(content.log))
        )
    if not is_classic:
        return markdown.Details(content).text
    worst = sorted(range(len(content.cases)), key=lambda n: urgency(content.cases[n]))

    def text(rows: int) -> str:
        shown = [content.cases[n] for n in sorted(worst[:rows])]
        left_out = markdown.no_room(len(worst) - len(shown))
        return blocks(code(classic.lines(content, shown)), left_out)

    return text
