"""Facts about the current GitHub Actions job, read from its environment variables."""

import os
import re


def repo_url() -> str:
    server, repo = os.environ.get("GITHUB_SERVER_URL"), os.environ.get("GITHUB_REPOSITORY")
    return f"{server}/{repo}" if server and repo else ""


def run_url() -> str:
    run = os.environ.get("GITHUB_RUN_ID")
    return f"{repo_url()}/actions/runs/{run}" if repo_url() and run else ""


def pull_number() -> int | None:
    found = re.fullmatch(r"refs/pull/(\d{1,9})/\w+", os.environ.get("GITHUB_REF", ""))
    return int(found[1]) if found else None
