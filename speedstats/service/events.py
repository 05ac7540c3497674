"""Turning a webhook's payload into a job. Triage later checks its claims against the forge."""

import re
import time
from dataclasses import dataclass
from datetime import datetime

import msgspec

from speedstats.github.records import COMMIT_PATTERN, Comment, IssueRef, Pull, User
from speedstats.service.jobs import Job, Kind

_KINDS: dict[str, Kind] = {
    "opened": "opened",
    "synchronize": "pushed",
    "synchronized": "pushed",
    "ready_for_review": "ready",
    "reopened": "reopened",
    "closed": "closed",
    "labeled": "labelled",
    "unlabeled": "labelled",
    "label_updated": "labelled",
    "label_cleared": "labelled",
}
# GitHub reports a change of the base branch as `base`, and Gitea as `ref`. On Gitea, the title says
# whether a pull request is a draft.
_KINDS_OF_EDITS: dict[str, Kind] = {"base": "retargeted", "ref": "retargeted", "title": "retitled"}
_QUEUE_BRANCH = re.compile(r"refs/heads/gh-readonly-queue/.+/pr-(\d{1,10})-[0-9a-f]+")
_COMMAND = re.compile(r"\s*/speedstats[ \t]+(run|cancel)(?:[ \t]+([^\r\n]*))?(?:[\r\n]|$)")
_MAX_CHARACTERS = 200


@dataclass(frozen=True, kw_only=True)
class _Repository:
    full_name: str


@dataclass(frozen=True, kw_only=True)
class _MergeGroup:
    head_sha: str
    head_ref: str


@dataclass(frozen=True, kw_only=True)
class _Payload:
    action: str
    repository: _Repository
    sender: User
    pull_request: Pull | None = None
    changes: dict[str, msgspec.Raw] | None = None
    issue: IssueRef | None = None
    comment: Comment | None = None
    merge_group: _MergeGroup | None = None


def to_job(event: str, delivery: str, body: bytes) -> Job | None:
    """Return None if the event needs no job. Raise `ValueError` if the payload is invalid."""
    readers = {"pull_request": _of_pull, "issue_comment": _of_comment, "merge_group": _of_group}
    try:
        if event not in readers:
            msgspec.json.decode(body, type=dict[str, msgspec.Raw])
            return None
        payload = msgspec.json.decode(body, type=_Payload)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(str(error)) from error
    if not (job := readers[event](payload, delivery)):
        return None
    texts = (job.key, job.repo, job.sender)
    if not all(text.isprintable() and len(text) <= 2 * _MAX_CHARACTERS for text in texts):
        raise ValueError("A name or an id is too long, or is not text")
    if not 0 < job.number < 2**31:
        raise ValueError("No pull request has that number")
    return job


def _of_pull(payload: _Payload, delivery: str) -> Job | None:
    if not (pull := payload.pull_request) or not re.fullmatch(COMMIT_PATTERN, pull.head.sha):
        raise ValueError("It has no pull request with a commit")
    changes = (payload.changes or {}) if payload.action == "edited" else {}
    edits = (kind for name, kind in _KINDS_OF_EDITS.items() if name in changes)
    if not (kind := next(edits, _KINDS.get(payload.action))):
        return None
    return Job(
        key=f"delivery {delivery}",
        kind=kind,
        repo=payload.repository.full_name.casefold(),
        number=pull.number,
        sha=pull.head.sha,
        sender=payload.sender.login,
        sent_at=_timestamp(pull.updated_at),
    )


def _of_group(payload: _Payload, delivery: str) -> Job | None:
    if payload.action != "checks_requested":
        return None
    if not (group := payload.merge_group) or not re.fullmatch(COMMIT_PATTERN, group.head_sha):
        raise ValueError("It has no merge group with a commit")
    if not (branch := _QUEUE_BRANCH.fullmatch(group.head_ref)):
        raise ValueError("The merge group's branch names no pull request")
    return Job(
        key=f"delivery {delivery}",
        kind="enqueued",
        repo=payload.repository.full_name.casefold(),
        number=int(branch[1]),
        sha=group.head_sha,
        sender=payload.sender.login,
        sent_at=time.time(),
    )


def _of_comment(payload: _Payload, delivery: str) -> Job | None:
    issue, comment, repo = payload.issue, payload.comment, payload.repository.full_name.casefold()
    if not (issue and comment):
        raise ValueError("It has no comment")
    command = _COMMAND.match(comment.body or "")
    if not (command and comment.user) or payload.action != "created" or issue.pull_request is None:
        return None
    words = [word for word in (command[2] or "")[:_MAX_CHARACTERS].split() if word.isprintable()]
    sha = next((word for word in words if re.fullmatch("[0-9a-fA-F]{7,64}", word)), "")
    return Job(
        key=f"comment {repo} {comment.id}",
        kind="run" if command[1] == "run" else "cancel",
        repo=repo,
        number=issue.number,
        sha=sha.lower(),
        suite=" ".join(word for word in words if word != sha),
        sender=comment.user.login,
        sent_at=_timestamp(comment.created_at),
    )


def _timestamp(moment: datetime | None) -> float:
    return moment.timestamp() if moment else time.time()
