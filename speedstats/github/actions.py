"""The event that started a GitHub Actions job, and the files that take the job's output."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

import msgspec

from speedstats.core.decoding import parse_json, read_text
from speedstats.core.errors import InputError
from speedstats.github.records import IssueRef, Pull, RepoInfo
from speedstats.github.repo import Repo


@dataclass(frozen=True, kw_only=True)
class _WorkflowRun:
    head_sha: str
    head_branch: str | None = None
    head_repository: RepoInfo | None = None


@dataclass(frozen=True, kw_only=True)
class _MergeGroup:
    head_sha: str
    head_ref: str
    base_sha: str
    """This is the parent of the head, so it has the pull requests that are ahead in the queue."""


@dataclass(frozen=True, kw_only=True)
class Event:
    merge_group: _MergeGroup | None = None
    pull_request: Pull | None = None
    issue: IssueRef | None = None
    workflow_run: _WorkflowRun | None = None
    """Another workflow has ended. Its files may come from a fork, so they are untrusted."""

    async def find_pull(self, repo: Repo) -> tuple[int | None, str | None]:
        """Return the pull request's number and commit, or None for what the event omits."""
        if self.pull_request:
            return self.pull_request.number, self.pull_request.head.sha
        if self.issue and self.issue.pull_request:
            return self.issue.number, None
        if self.merge_group:  # Only the name of the queue's branch says which pull request it is.
            found = re.search(r"/pr-(\d{1,9})-[0-9a-f]+$", self.merge_group.head_ref)
            return int(found[1]) if found else None, self.merge_group.head_sha
        run = self.workflow_run
        if not (run and run.head_repository and run.head_branch):
            return None, None
        # The event lists no pull request for a fork, and anyone's fork can hold the same commit.
        fork = run.head_repository
        pulls = [
            pull
            for pull in await repo.open_pulls(fork.full_name.partition("/")[0], run.head_branch)
            if pull.head.repo and (pull.head.repo.id, pull.head.ref) == (fork.id, run.head_branch)
        ]
        return min((pull.number for pull in pulls), default=None), run.head_sha


def read_event() -> Event:
    """Outside GitHub Actions, the event is empty."""
    if not (name := os.environ.get("GITHUB_EVENT_PATH")):
        return Event()
    try:
        return msgspec.convert(parse_json(read_text(Path(name)), Path(name)), Event)
    except msgspec.ValidationError as error:
        raise InputError(
            f"{name} is not a GitHub event: {error}. Unset GITHUB_EVENT_PATH, and give --pr."
        ) from error


def append(variable: str, text: str) -> None:
    """Append a line to the file that the environment variable names, if it is set."""
    if name := os.environ.get(variable):
        try:
            with open(name, "a", encoding="utf-8") as file:
                print(text, file=file)
        except OSError as error:
            raise InputError(
                f"Cannot write {name}: {error.strerror}. Fix or unset {variable}."
            ) from error
