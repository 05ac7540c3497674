"""Posting result files on a pull request, from CI."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from speedstats.core.errors import InputError
from speedstats.github import actions, ci
from speedstats.github.client import (
    Refused,
    Unauthorized,
    api_url,
    connect,
    patiently,
)
from speedstats.github.credentials import Token
from speedstats.github.records import COMMIT_PATTERN, is_same
from speedstats.github.repo import Repo
from speedstats.plan.config import Config
from speedstats.pull_requests import comment_text
from speedstats.pull_requests.message import Message, Section, of_sections
from speedstats.pull_requests.posting import Manner, Posting, advisory_message
from speedstats.reports.markup import SUMMARY_BYTES
from speedstats.results import store
from speedstats.results.records import Result

_OUTCOMES = {"success": "pass", "failure": "fail", "error": "error"}
_PERMISSIONS = (
    "The token needs to read contents, and to write pull requests and statuses, or checks for a "
    "check run. A fork's pull request gets none that may write: post from a workflow_run job."
)


@dataclass(frozen=True, kw_only=True)
class Address:
    """Whatever is left out is taken from the Actions environment."""

    repo: str | None = None
    number: int | None = None
    commit: str | None = None


def read_sections(files: Sequence[Path]) -> list[Section]:
    if len(files) > comment_text.MOST_SECTIONS:
        raise InputError(
            f"One comment holds at most {comment_text.MOST_SECTIONS} results. "
            "Post the rest under another --name."
        )
    titles = [file.name.removesuffix(".gz").removesuffix(".json") for file in files]
    if len(set(titles)) < len(titles):
        titles = [f"{file.absolute().parent.name}/{file.name}" for file in files]
    return [Section(title=t, content=store.load(f)) for t, f in zip(titles, files, strict=True)]


def preview(sections: Sequence[Section], address: Address, manner: Manner) -> str:
    """The comment without what only the forge knows: labels, settings and earlier pushes."""
    event = actions.read_event()
    message = _offline(sections, _in_event(manner, event))
    commit = address.commit or (event.pull_request and event.pull_request.head.sha)
    return comment_text.render(message, commit or "", is_classic=manner.is_classic)


async def post_results(
    sections: Sequence[Section], address: Address, manner: Manner, say: Callable[[str], None]
) -> None:
    """Raises InputError for bad input and refusals, and Unavailable once patience has run out."""
    event = actions.read_event()
    manner = _in_event(manner, event)
    message, commit = _offline(sections, manner), ""
    try:
        name, token = _repo_and_token(address)
        async with connect(api_url()) as client:
            repo = Repo(client, token, name)

            async def attempt() -> tuple[Posting, Message, str]:
                number, commit = await _locate(repo, event, address)
                pull = await repo.pull(number)
                if not (address.commit or manner.is_untrusted):
                    commit = await _measured_commit(repo, sections, commit)
                commit = address.commit or commit or pull.head.sha
                posting = Posting(repo, pull, commit, manner)
                return posting, await posting.post(sections), commit

            posting, message, commit = await patiently(attempt, say)
    except Unauthorized as error:
        raise InputError(f"{error}. Set GITHUB_TOKEN to a token that is valid.") from error
    except Refused as error:
        raise InputError(
            f"{error}. Check --repo and --pr, and that the token may read them."
        ) from error
    finally:
        summary = comment_text.render(
            message, commit, is_classic=manner.is_classic, most_bytes=SUMMARY_BYTES
        )
        actions.append("GITHUB_STEP_SUMMARY", summary)
    actions.append("GITHUB_OUTPUT", f"outcome={_OUTCOMES[message.state]}")
    if posting.refusals:
        raise InputError(" ".join([*dict.fromkeys(posting.refusals), _PERMISSIONS]))
    say(f"Set the status {manner.context} of {commit[:9]} to {message.state}.")
    if posting.url:
        say(f"{'The comment is' if posting.is_shown else 'A newer commit keeps'} {posting.url}")


def _in_event(manner: Manner, event: actions.Event) -> Manner:
    is_untrusted = manner.is_untrusted or event.workflow_run is not None
    return replace(
        manner,
        is_untrusted=is_untrusted,
        fallback_url=ci.run_url(),
        dashboard_url=os.environ.get("SPEEDSTATS_URL", ""),
    )


def _offline(sections: Sequence[Section], manner: Manner) -> Message:
    return advisory_message(sections, Config()) if manner.is_untrusted else of_sections(sections)


def _repo_and_token(address: Address) -> tuple[str, Token]:
    if not (name := address.repo or os.environ.get("GITHUB_REPOSITORY")):
        raise InputError("No repository is named. Give --repo OWNER/NAME.")
    if not (token := os.environ.get("GITHUB_TOKEN")):
        raise InputError("GITHUB_TOKEN is not set. Set it, or see the comment with --dry-run.")
    return name, Token(token)


async def _locate(repo: Repo, event: actions.Event, address: Address) -> tuple[int, str | None]:
    is_own = is_same(os.environ.get("GITHUB_REPOSITORY", repo.name), repo.name)
    number, commit = await event.find(repo) if is_own else (None, None)
    if address.number and number not in (None, address.number):
        commit = None
    if not (number := address.number or number):
        raise InputError("This job belongs to no open pull request. Name one with --pr.")
    return number, commit


async def _measured_commit(
    repo: Repo, sections: Sequence[Section], of_event: str | None
) -> str | None:
    sides = (each.content.candidate for each in sections if isinstance(each.content, Result))
    revisions = [side.revision for side in sides if side and side.revision]
    commits = {each.commit for each in revisions if re.fullmatch(COMMIT_PATTERN, each.commit)}
    if of_event:
        # A job may have built its trial merge, which stands for the head. An older commit does not.
        commits = {
            each if each != of_event and await repo.descends(of_event, each) else of_event
            for each in commits
        }
    elif any(each.changes for each in revisions):
        raise InputError(
            "A result is of uncommitted changes. Commit them and measure again, "
            "or say with --commit which commit it stands for."
        )
    if len(commits) > 1:
        raise InputError("The results are of different commits. Name the head with --commit.")
    return next(iter(commits), of_event)
