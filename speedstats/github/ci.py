"""Facts about the current GitHub Actions job, read from its environment variables."""

import contextlib
import json
import os
import re
from pathlib import Path


def repo_url() -> str:
    server, repo = os.environ.get("GITHUB_SERVER_URL"), os.environ.get("GITHUB_REPOSITORY")
    return f"{server}/{repo}" if server and repo else ""


def run_url() -> str:
    run = os.environ.get("GITHUB_RUN_ID")
    return f"{repo_url()}/actions/runs/{run}" if repo_url() and run else ""


def pull_number() -> int | None:
    """Return the pull request that the job is for. A comment's job runs on the default branch."""
    if found := re.fullmatch(r"refs/pull/(\d{1,9})/\w+", os.environ.get("GITHUB_REF", "")):
        return int(found[1])
    with contextlib.suppress(KeyError, OSError, ValueError, TypeError, AttributeError):
        event = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
        is_comment_on_pull = "pull_request" in event.get("issue", ())
        about = event["issue" if is_comment_on_pull else "pull_request"]
        # The job for a pull request that has been merged measures its base branch.
        return None if about.get("merged") else int(about["number"])
    return None
