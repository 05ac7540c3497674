"""From a webhook's payload to a job. What it claims is checked against the forge later."""

import re
import time
from dataclasses import dataclass
from datetime import datetime

import msgspec

from speedstats.github.records import COMMIT_PATTERN, Comment, Pull, User
from speedstats.service.jobs import Job, Kind

_KINDS: dict[str, Kind] = {
    "opened": "opened",
    "synchronize": "pushed",
    "synchronized": "pushed",
    "reopened": "reopened",
    "closed": "closed",
    "labeled": "labelled",
    "unlabeled": "labelled",
    "label_updated": "labelled",
    "label_cleared": "labelled",
}
_COMMAND = re.compile(r"\s*/speedstats[ \t]+(run|cancel)(?:[ \t]+([^\r\n]*))?(?:[\r\n]|$)")
_MOST_CHARACTERS = 200


@dataclass(frozen=True, kw_only=True)
class _Repository:
    full_name: str


@dataclass(frozen=True, kw_only=True)
class _Issue:
    number: int
    pull_request: dict[str, msgspec.Raw] | None = None


@dataclass(frozen=True, kw_only=True)
class _Payload:
    action: str
    repository: _Repository
    sender: User
    pull_request: Pull | None = None
    changes: dict[str, msgspec.Raw] | None = None
    issue: _Issue | None = None
    comment: Comment | None = None


def to_job(event: str, delivery: str, body: bytes) -> Job | None:
    """None for an event that asks for nothing. Raises ValueError for a bad one."""
    try:
        if event not in ("pull_request", "issue_comment"):
            msgspec.json.decode(body, type=dict[str, msgspec.Raw])
            return None
        payload = msgspec.json.decode(body, type=_Payload)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(str(error)) from error
    job = _of_pull(payload, delivery) if event == "pull_request" else _of_comment(payload)
    texts = (job.key, job.repo, job.sender) if job else ()
    if not all(text.isprintable() and len(text) <= 2 * _MOST_CHARACTERS for text in texts):
        raise ValueError("A name or an id is too long, or is not text")
    if job and not 0 < job.number < 2**31:
        raise ValueError("No pull request has that number")
    return job


def _of_pull(payload: _Payload, delivery: str) -> Job | None:
    if not (pull := payload.pull_request) or not re.fullmatch(COMMIT_PATTERN, pull.head.sha):
        raise ValueError("It holds no pull request with a commit")
    # GitHub calls the branch `base`, and Gitea `ref`.
    is_retargeted = payload.action == "edited" and {"base", "ref"} & {*(payload.changes or ())}
    if not (kind := "retargeted" if is_retargeted else _KINDS.get(payload.action)):
        return None
    return Job(
        key=f"delivery {delivery}",
        kind=kind,
        repo=payload.repository.full_name.casefold(),
        number=pull.number,
        sha=pull.head.sha,
        sender=payload.sender.login,
        sent_at=_seconds(pull.updated_at),
    )


def _of_comment(payload: _Payload) -> Job | None:
    issue, comment, repo = payload.issue, payload.comment, payload.repository.full_name.casefold()
    if not (issue and comment):
        raise ValueError("It holds no comment")
    command = _COMMAND.match(comment.body or "")
    if not (command and comment.user) or payload.action != "created" or issue.pull_request is None:
        return None
    words = [word for word in (command[2] or "")[:_MOST_CHARACTERS].split() if word.isprintable()]
    sha = next((word for word in words if re.fullmatch("[0-9a-fA-F]{7,64}", word)), "")
    return Job(
        key=f"comment {repo} {comment.id}",
        kind="run" if command[1] == "run" else "cancel",
        repo=repo,
        number=issue.number,
        sha=sha.lower(),
        suite=" ".join(word for word in words if word != sha),
        sender=comment.user.login,
        sent_at=_seconds(comment.created_at),
    )


def _seconds(moment: datetime | None) -> float:
    return moment.timestamp() if moment else time.time()
