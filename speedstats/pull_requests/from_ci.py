"""Posting result files on a pull request, from CI."""

import contextlib
import os
import re
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from speedstats.core.errors import InputError
from speedstats.github import actions, ci
from speedstats.github.client import Refused, Unauthorized, api_url, connect, with_retries
from speedstats.github.credentials import Token
from speedstats.github.records import COMMIT_PATTERN, is_same
from speedstats.github.repo import Repo
from speedstats.plan.config import Config
from speedstats.pull_requests import comment_layout
from speedstats.pull_requests.merge_policy import advisory_message
from speedstats.pull_requests.message import Message, Section, message_for, results_of
from speedstats.pull_requests.posting import Posting, PostOptions
from speedstats.pull_requests.sticky_comment import StickyComment
from speedstats.reports.markup import SUMMARY_BYTES
from speedstats.results import store

_OUTCOMES = {"success": "pass", "failure": "fail", "error": "error"}
_PERMISSIONS = (
    "The token needs to read contents, and to write pull requests and statuses, or checks for a "
    "check run. A fork's pull request gets a read-only token: post from a workflow_run job."
)


@dataclass(frozen=True, kw_only=True)
class Destination:
    """A field that is None is taken from the environment of GitHub Actions."""

    repo: str | None = None
    number: int | None = None
    commit: str | None = None


def read_sections(files: Sequence[Path]) -> list[Section]:
    if len(files) > comment_layout.MAX_SECTIONS:
        raise InputError(
            f"One comment holds at most {comment_layout.MAX_SECTIONS} results. "
            "Post the rest under another --name."
        )
    titles = [file.name.removesuffix(".gz").removesuffix(".json") for file in files]
    if len(set(titles)) < len(titles):
        titles = [f"{file.absolute().parent.name}/{file.name}" for file in files]
    return [Section(title=t, content=store.load(f)) for t, f in zip(titles, files, strict=True)]


def preview(sections: Sequence[Section], where: Destination, options: PostOptions) -> str:
    """Render the comment without what only the forge knows: labels, settings, earlier pushes."""
    event = actions.read_event()
    message = _offline_message(sections, _with_ci_settings(options, event))
    commit = where.commit or (event.pull_request and event.pull_request.head.sha)
    return comment_layout.render(message, commit or "", is_classic=options.is_classic)


async def post_results(
    sections: Sequence[Section],
    where: Destination,
    options: PostOptions,
    say: Callable[[str], None],
) -> None:
    """Raise `InputError` for bad input or a refusal, and `Unavailable` after the last retry."""
    event = actions.read_event()
    options = _with_ci_settings(options, event)
    message, commit = _offline_message(sections, options), ""
    try:
        async with _connected(where) as repo:

            async def attempt() -> tuple[Posting, Message]:
                number, commit = await _locate(repo, event, where)
                pull = await repo.pull(number)
                if not (where.commit or options.is_untrusted):
                    commit = await _measured_commit(repo, sections, commit)
                commit = where.commit or commit or pull.head.sha
                if event.merge_group and commit == event.merge_group.head_sha:
                    posting = Posting(repo, pull, pull.head.sha, options)
                    return posting, await posting.post_for_queue(sections, commit)
                posting = Posting(repo, pull, commit, options)
                return posting, await posting.post(sections)

            posting, message = await with_retries(attempt, say)
            commit = posting.commit
    finally:
        summary = comment_layout.render(
            message, commit, is_classic=options.is_classic, max_bytes=SUMMARY_BYTES
        )
        actions.append("GITHUB_STEP_SUMMARY", summary)
    actions.append("GITHUB_OUTPUT", f"outcome={_OUTCOMES[message.state]}")
    _report(posting, message, options, say)


async def apply_accepting_label(say: Callable[[str], None]) -> None:
    """Bring the comments and statuses of the event's pull request in line with that label."""
    event, where = actions.read_event(), Destination()
    defaults = _with_ci_settings(PostOptions(), event)
    async with _connected(where) as repo:

        async def attempt() -> list[tuple[Posting, Message, PostOptions]]:
            pull = await repo.pull((await _locate(repo, event, where))[0])
            comments, posted = StickyComment(repo, pull.number, defaults.context), []
            await comments.read()
            for memo in {each.name: each for each in reversed(comments.all_memos)}.values():
                if memo.commit == pull.head.sha and memo.acceptable:
                    options = defaults.as_recorded_in(memo)
                    posting = Posting(repo, pull, memo.commit, options)
                    posted.append((posting, await posting.post(memo.acceptable), options))
            return posted

        posted = await with_retries(attempt, say)
    for each in posted:
        _report(*each, say)
    if not posted:
        say("The head commit has no result that the label can change.")


@contextlib.asynccontextmanager
async def _connected(where: Destination) -> AsyncIterator[Repo]:
    name, token = _repo_and_token(where)
    try:
        async with connect(api_url()) as client:
            yield Repo(client, token, name)
    except Unauthorized as error:
        raise InputError(f"{error}. Set GITHUB_TOKEN to a valid token.") from error
    except Refused as error:
        raise InputError(
            f"{error}. Check --repo and --pr, and that the token may read them."
        ) from error


def _report(
    posting: Posting, message: Message, options: PostOptions, say: Callable[[str], None]
) -> None:
    if posting.refusals:
        raise InputError(" ".join([*dict.fromkeys(posting.refusals), _PERMISSIONS]))
    say(f"Set the status {options.context} of {posting.commit[:9]} to {message.state}.")
    if url := posting.comment.url:
        is_current = posting.comment.memo.commit == posting.commit
        say(f"The comment is {url}" if is_current else f"A newer commit's result is in {url}")


def _with_ci_settings(options: PostOptions, event: actions.Event) -> PostOptions:
    return replace(
        options,
        is_untrusted=options.is_untrusted or event.workflow_run is not None,
        fallback_url=ci.run_url(),
        dashboard_url=os.environ.get("SPEEDSTATS_URL", ""),
    )


def _offline_message(sections: Sequence[Section], options: PostOptions) -> Message:
    return advisory_message(sections, Config()) if options.is_untrusted else message_for(sections)


def _repo_and_token(where: Destination) -> tuple[str, Token]:
    if not (name := where.repo or os.environ.get("GITHUB_REPOSITORY")):
        raise InputError("No repository is named. Give --repo OWNER/NAME.")
    if not (token := os.environ.get("GITHUB_TOKEN")):
        raise InputError("GITHUB_TOKEN is not set. Set it, or see the comment with --dry-run.")
    return name, Token(token)


async def _locate(repo: Repo, event: actions.Event, where: Destination) -> tuple[int, str | None]:
    is_own = is_same(os.environ.get("GITHUB_REPOSITORY", repo.name), repo.name)
    number, commit = await event.find_pull(repo) if is_own else (None, None)
    if where.number and number not in (None, where.number):
        commit = None
    if not (number := where.number or number):
        raise InputError("This job belongs to no open pull request. Name one with --pr.")
    return number, commit


async def _measured_commit(repo: Repo, sections: Sequence[Section], head: str | None) -> str | None:
    sides = (result.candidate for result in results_of(sections))
    revisions = [side.revision for side in sides if side and side.revision]
    commits = {each.commit for each in revisions if re.fullmatch(COMMIT_PATTERN, each.commit)}
    if head:
        # A job may have measured GitHub's test merge. That counts as the head, but an ancestor
        # of the head does not.
        commits = {
            each if each != head and await repo.descends(head, each) else head for each in commits
        }
    elif any(each.changes for each in revisions):
        raise InputError(
            "A result was measured with uncommitted changes. Commit them and measure again, "
            "or say with --commit which commit it stands for."
        )
    if len(commits) > 1:
        raise InputError("The results are from different commits. Name the head with --commit.")
    return next(iter(commits), head)
