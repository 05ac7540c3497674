"""The loop that finds pushes whose webhook never arrived, as when the service was down."""

import asyncio
import logging
import time
from pathlib import Path

from speedstats.core.errors import InputError
from speedstats.core.files import write_atomically
from speedstats.github.client import Refused, Unavailable
from speedstats.github.records import Pull
from speedstats.github.repo import Repo
from speedstats.service.forge import Forge
from speedstats.service.jobs import Job
from speedstats.service.queue import Queue
from speedstats.service.settings import Settings

_INTERVAL_S = 600
_CLOCK_SKEW_S = 60
_log = logging.getLogger(__name__)


class CatchUp:
    """The data folder has a file for each repository, with the time up to which it was checked."""

    def __init__(self, queue: Queue, forge: Forge, settings: Settings) -> None:
        self._queue, self._forge = queue, forge
        self._files = {name: settings.data / "caught-up" / name for name in settings.repos}
        self._failures = 0

    async def step(self) -> None:
        await self._queue.check_writable()  # An outage must not use up the forge's rate limit.
        wait_s, now = float(_INTERVAL_S), time.time()
        for name, file in self._files.items():
            try:
                # A first start has missed nothing, however many pull requests are open.
                if since := _read_time(file):
                    await self._check(await self._forge.repo(name), since - _CLOCK_SKEW_S)
                file.parent.mkdir(parents=True, exist_ok=True)
                write_atomically(file, str(now).encode())
            except Unavailable as error:
                task = f"Catching up on {name}"
                wait_s = min(wait_s, self._forge.back_off(task, self._failures, error))
            except (Refused, InputError, OSError) as error:
                _log.warning("Cannot catch up on %s: %s", name, error)
        self._failures = self._failures + 1 if wait_s < _INTERVAL_S else 0
        await asyncio.sleep(wait_s)

    async def _check(self, repo: Repo, since: float) -> None:
        async for pull in repo.pulls_updated_since(since):
            updated_at = pull.updated_at.timestamp() if pull.updated_at else 0
            job = Job(
                key=f"missed {repo.name} {pull.number} {pull.head.sha} {updated_at:.0f}",
                kind="missed",
                repo=repo.name,
                number=pull.number,
                sha=pull.head.sha,
                sender="",
                sent_at=updated_at,
            )
            if await self._is_missed(repo, pull, job, since):
                await self._queue.add(job)

    async def _is_missed(self, repo: Repo, pull: Pull, job: Job, since: float) -> bool:
        if await self._queue.awaits_triage(job):
            return False
        if earlier := await self._queue.of_same_pull(job):
            decided = {"held", "queued", "done", "cancelled", *(["draft"] if pull.draft else [])}
            return not any(each.sha == job.sha and each.state in decided for each in earlier)
        # A comment or a label also updates a pull request, and must not wake an old one.
        if pull.created_at and pull.created_at.timestamp() >= since:
            return True
        push = await repo.push_of_head(pull)
        return push is not None and push.at.timestamp() >= since


def _read_time(file: Path) -> float | None:
    try:
        return float(file.read_text())
    except (FileNotFoundError, ValueError):
        return None
