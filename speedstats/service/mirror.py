"""The service's own copy of a repository. No program other than git runs on it."""

import base64
import os
from pathlib import Path

from speedstats.github.client import Unavailable
from speedstats.github.records import Pull
from speedstats.service.supervised_run import Launch, run_supervised

BASE_REF, HEAD_REF = "refs/speedstats/base", "refs/speedstats/head"
TAGS = "+refs/tags/*:refs/tags/*"
"""A project may make its version from its tags."""
_TIMEOUT_S = 3600


class FetchFailed(Unavailable):
    """git could not fetch the commit."""


async def write_bundle(mirror: Path, pull: Pull, sha: str, token: str, bundle: Path) -> None:
    """Write the base branch, the commit and the tags to a bundle, so the job needs no token."""
    url = pull.base.repo.clone_url if pull.base.repo else ""
    secret = base64.b64encode(f"x-access-token:{token}".encode()).decode()
    # The token goes in the environment, because any user can read a command's arguments.
    env = os.environ | {
        "GIT_TERMINAL_PROMPT": "0",
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": f"http.{url}.extraHeader",
        "GIT_CONFIG_VALUE_0": f"Authorization: Basic {secret}",
    }
    mirror.mkdir(parents=True, exist_ok=True)
    for stale in [*mirror.glob("*.lock"), *mirror.glob("refs/**/*.lock")]:
        stale.unlink()  # A git process that was killed leaves its lock files.

    async def git(*arguments: str) -> None:
        command = ["git", "-c", "gc.autoDetach=false", f"--git-dir={mirror}", *arguments]
        done = await run_supervised(Launch(command, env, str(mirror)), _TIMEOUT_S)
        if done.failure:
            cause = " ".join(done.log.strip().splitlines()[-2:]) or done.failure
            raise FetchFailed(f"The commit {sha} could not be fetched. git said: {cause}")

    fetch = ("fetch", "--quiet", "--no-tags", "--prune", "--", url)
    await git("init", "--quiet", "--bare")
    base, head = f"refs/heads/{pull.base.ref}", f"refs/pull/{pull.number}/head"
    await git(*fetch, f"+{base}:{BASE_REF}", f"+{head}:{HEAD_REF}", TAGS)
    await git(*fetch, f"+{sha}:{HEAD_REF}")  # git asks the forge only if it lacks the commit.
    await git("bundle", "create", "--quiet", str(bundle), BASE_REF, HEAD_REF, "--tags")
