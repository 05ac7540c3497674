"""The Markdown layout of a pull request's comment. Its words are in `comment_wording.py`."""

import bisect
import re
from collections.abc import Callable, Iterator

from speedstats.core.text import log_tail
from speedstats.github.records import COMMIT_PATTERN
from speedstats.pull_requests import comment_wording as wording
from speedstats.pull_requests.message import Message, Section, results_of, summarize
from speedstats.reports import classic, markdown, sides
from speedstats.reports.markup import blocks, code, escape
from speedstats.reports.verdicts import MARKERS, urgency
from speedstats.results.records import Fault, Result

COMMENT_BYTES = 56_000
"""GitHub allows 65,536 characters. The rest is for the hidden line and the earlier pushes."""
MAX_SECTIONS = 20
TITLE_CHARACTERS = 150
_FINDING_CHARACTERS = 350
_MIN_ROW_BYTES = 40


def render(
    message: Message, commit: str, *, is_classic: bool = False, max_bytes: int = COMMENT_BYTES
) -> str:
    """Return the comment. Every section drops its least urgent rows until the comment fits."""
    marker = MARKERS[message.tone] if message.tone else "⏳"
    lead, follower = message.headline, message.advice
    if message.state == "pending":
        lead, follower = follower, lead
    opening = f"**{marker} {escape(lead)}** {escape(follower)} {escape(message.detail)}".strip()
    remarks = blocks(*map(escape, message.remarks), code([message.command]))
    if len(message.sections) != 1:
        opening, remarks = blocks(opening, remarks), ""
    byline = " · ".join([wording.BYLINE.format(commit=escape(commit)), *_links(message)])
    byline = byline if commit else ""
    titles = [_title(each) if len(message.sections) > 1 else "" for each in message.sections]
    bodies = [_body(each, is_classic, remarks, message.repository_url) for each in message.sections]

    def text(rows: int) -> str:
        return blocks(opening, *map(blocks, titles, [body(rows) for body in bodies]), byline)

    def is_too_long(rows: int) -> bool:
        return len(text(rows).encode()) > max_bytes

    rows = max((len(result.cases) for result in results_of(message.sections)), default=0)
    rows = min(rows, max_bytes // _MIN_ROW_BYTES)
    if is_too_long(rows):
        rows = bisect.bisect(range(rows), False, key=is_too_long) - 1
    if rows < 0:
        return blocks(opening, remarks, *titles, wording.NO_ROOM, byline) + "\n"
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
    title = escape(section.title, TITLE_CHARACTERS)
    finding = escape(f"{summary.headline} {summary.detail}", _FINDING_CHARACTERS)
    return f"### {MARKERS[summary.tone]} {title}\n\n{finding}"


def _body(
    section: Section, is_classic: bool, remarks: str, repository_url: str
) -> Callable[[int], str]:
    """Return a function that renders the section with at most a given number of rows."""
    content = section.content
    if isinstance(content, Fault):
        log = markdown.log_text(log_tail(content.log))
        return lambda _: blocks(escape(content.message), log, remarks)
    if not is_classic:
        details = markdown.Details(
            content, _side_titles(content), _files_url(content, repository_url)
        )
        return lambda rows: details.text(rows, remarks)
    worst = sorted(range(len(content.cases)), key=lambda n: urgency(content.cases[n]))

    def text(rows: int) -> str:
        shown = [content.cases[n] for n in sorted(worst[:rows])]
        left_out = markdown.omitted_note(len(worst) - len(shown))
        return blocks(code(classic.lines(content, shown)), left_out, remarks)

    return text


def _side_titles(result: Result) -> tuple[str, ...]:
    """Call two revisions by the names that they have on the pull request."""
    both = (result.baseline, result.candidate)
    branch = sides.branch(result.baseline)
    is_pull = branch and all(side and side.revision for side in both)
    return (branch, wording.HEAD) if branch and is_pull else ()


def _files_url(result: Result, repository_url: str) -> str:
    revision = result.candidate and result.candidate.revision
    if not (repository_url and revision) or revision.changes:
        return ""
    is_commit = re.fullmatch(COMMIT_PATTERN, revision.commit)
    return f"{repository_url}/blob/{revision.commit}" if is_commit else ""
