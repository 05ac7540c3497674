"""The Markdown layout of a pull request's comment. Its words are in `comment_wording.py`."""

import bisect
import re
from collections.abc import Callable, Iterator

from speedstats.core.text import log_tail
from speedstats.pull_requests import comment_wording as wording
from speedstats.pull_requests.message import Message, Section, results_of, summarize
from speedstats.reports import classic, markdown
from speedstats.reports.markup import blocks, code, escape
from speedstats.reports.verdicts import MARKERS, urgency
from speedstats.results.records import Fault

COMMENT_BYTES = 56_000
"""GitHub allows 65,536 characters. The rest is for the hidden line and the earlier pushes."""
MAX_SECTIONS = 20
TITLE_CHARACTERS = 150
_DETAIL_CHARACTERS = 300
_MIN_ROW_BYTES = 40


def render(
    message: Message, commit: str, *, is_classic: bool = False, max_bytes: int = COMMENT_BYTES
) -> str:
    """Return the comment. Every section drops its least urgent rows until the comment fits."""
    marker = MARKERS[message.tone] if message.tone else "⏳"
    outcome = f"{escape(message.headline)} {escape(message.detail)}".strip()
    byline = " · ".join([wording.BYLINE.format(commit=escape(commit)), *_links(message)])
    opening = blocks(
        f"**{marker} {escape(message.advice)}** {outcome}",
        *map(escape, message.remarks),
        code([message.command]),
        byline if commit else "",
    )
    titles = [_title(each) if len(message.sections) > 1 else "" for each in message.sections]
    bodies = [_body(each, is_classic) for each in message.sections]

    def text(rows: int) -> str:
        return blocks(opening, *map(blocks, titles, [body(rows) for body in bodies]))

    def is_too_long(rows: int) -> bool:
        return len(text(rows).encode()) > max_bytes

    rows = max((len(result.cases) for result in results_of(message.sections)), default=0)
    rows = min(rows, max_bytes // _MIN_ROW_BYTES)
    if is_too_long(rows):
        rows = bisect.bisect(range(rows), False, key=is_too_long) - 1
    if rows < 0:
        return blocks(opening, *titles, wording.NO_ROOM) + "\n"
    return text(rows) + "\n"


def _links(message: Message) -> Iterator[str]:
    for section in message.sections:
        run_id = "" if isinstance(section.content, Fault) else section.content.run_id
        if message.dashboard_url and re.fullmatch("[0-9a-f]{1,64}", run_id):
            title = section.title if len(message.sections) > 1 else wording.THIS_RUN
            url = f"{message.dashboard_url.rstrip('/')}/runs/{run_id}.html"
            yield wording.DASHBOARD_LINK.format(title=escape(title, TITLE_CHARACTERS), url=url)


def _title(section: Section) -> str:
    summary = summarize(section)
    title, headline = (escape(text, TITLE_CHARACTERS) for text in (section.title, summary.headline))
    detail = escape(summary.detail, _DETAIL_CHARACTERS)
    return f"### {MARKERS[summary.tone]} {title}\n\n{headline} {detail}".strip()


def _body(section: Section, is_classic: bool) -> Callable[[int], str]:
    """Return a function that renders the section with at most a given number of rows."""
    content = section.content
    if isinstance(content, Fault):
        return lambda _: blocks(escape(content.message), markdown.log_text(log_tail(content.log)))
    if not is_classic:
        return markdown.Details(content).text
    worst = sorted(range(len(content.cases)), key=lambda n: urgency(content.cases[n]))

    def text(rows: int) -> str:
        shown = [content.cases[n] for n in sorted(worst[:rows])]
        left_out = markdown.omitted_note(len(worst) - len(shown))
        return blocks(code(classic.lines(content, shown)), left_out)

    return text
