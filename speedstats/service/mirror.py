"""The service's own copy of a repository. Only git ever runs on it."""

import base64
import os
from pathlib import Path

from speedstats.github.client import Unavailable
from speedstats.github.records import Pull
from speedstats.service.supervised_run import Launch, run_warded

BASE_REF, HEAD_REF = "refs/speedstats/base", "refs/speedstats/head"
_TIMEOUT_S = 3600


class NotFetched(Unavailable):
    pass


async def write_bundle(mirror: Path, pull: Pull, sha: str, token: str, bundle: Path) -> None:
    """The base branch and that commit, as a file, so that the job needs no token."""
    url = pull.base.repo.clone_url if pull.base.repo else ""
    secret = base64.b64encode(f"x-access-token:{token}".encode()).decode()
    # In the environment, since anyone on the machine can read a command's arguments.
    settings = {
        f"http.{url}.extraHeader": f"Authorization: Basic {secret}",
        "gc.autoDetach": "false",
    }
    env = {**os.environ, "GIT_TERMINAL_PROMPT": "0", "GIT_CONFIG_COUNT": str(len(settings))}
    for number, (key, value) in enumerate(settings.items()):
        env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    mirror.mkdir(parents=True, exist_ok=True)
    for stale in [*mirror.glob("*.lock"), *mirror.glob("refs/**/*.lock")]:  # Left by a kill.
        stale.unlink()

    async def git(*arguments: str) -> None:
        command = ["git", f"--git-dir={mirror}", *arguments]
        ended = await run_warded(Launch(command=command, env=env, cwd=str(mirror)), _TIMEOUT_S)
        if ended.trouble:
            said = " ".join(ended.log.strip().splitlines()[-2:]) or ended.trouble
            raise NotFetched(f"The commit {sha} could not be fetched. git said: {said}")

    fetch = ("fetch", "--quiet", "--no-tags", "--", url)
    await git("init", "--quiet", "--bare")
    await git(
        *fetch,
        f"+refs/heads/{pull.base.ref}:{BASE_REF}",
        f"+refs/pull/{pull.number}/head:{HEAD_REF}",
    )
    await git(*fetch, f"+{sha}:{HEAD_REF}")  # It asks the forge only if the commit is not here yet.
    await git("bundle", "create", "--quiet", str(bundle), BASE_REF, HEAD_REF)
