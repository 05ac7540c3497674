"""The loop that measures: one job at a time, until it ends or is no longer wanted."""

import asyncio
import contextlib
import logging

import sqlalchemy as sa

from speedstats.core.errors import InputError
from speedstats.github.client import Refused, Unavailable
from speedstats.plan.config import Comparison
from speedstats.pull_requests.message import Section
from speedstats.results.records import Fault
from speedstats.service import metrics
from speedstats.service.forge import Forge
from speedstats.service.history_service import Archive
from speedstats.service.jobs import Job
from speedstats.service.mirror import NotFetched
from speedstats.service.queue import Queue
from speedstats.service.runner import Runner

_IDLE_S = 1
_WATCHING_S = 30
_FETCH_TRIES = 4
_log = logging.getLogger(__name__)


class Measurer:
    def __init__(self, queue: Queue, forge: Forge, runner: Runner, archive: Archive) -> None:
        self._queue, self._forge, self._runner, self._archive = queue, forge, runner, archive

    async def work(self) -> None:
        """One job, or a wait for one."""
        if not (job := await self._queue.next_to_measure()):
            await self._queue.for_measurer.rung(_IDLE_S)
            return
        await self._queue.change(job, starts=job.starts + 1)
        _log.info("%s is being measured", job)
        tasks = [asyncio.create_task(each) for each in (self._measure(job), self._watch(job))]
        try:
            with metrics.MEASURING.track_inprogress(), metrics.MEASURED.time():
                done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
        for task in done:
            task.result()

    async def _watch(self, job: Job) -> None:
        while True:
            await self._queue.for_measurer.rung(_WATCHING_S)
            with contextlib.suppress(sa.exc.DBAPIError):
                if await self._queue.state_of(job) != "queued":
                    return

    async def _measure(self, job: Job) -> None:
        try:
            sections = await self._runner.run(job, await self._forge.repo_of(job))
        except Unavailable as error:
            if not isinstance(error, NotFetched) or job.failures < _FETCH_TRIES:
                wait_s = self._forge.note_failure(error, job)
                _log.warning("%s waits %.0f s: %s", job, wait_s, error)
                await self._queue.postpone(job, wait_s)
                return
            sections = _broken(str(error))
        except (InputError, Refused) as error:
            sections = _broken(str(error))
        except Exception:
            _log.exception("%s could not be measured", job)
            sections = _broken("The service failed. Its operator will find the cause in its log.")
        await self._keep(job, sections)

    async def _keep(self, job: Job, sections: list[Section]) -> None:
        while True:
            try:
                await self._archive.keep(job, sections)
                return await self._queue.finish(job, sections)
            except sa.exc.DBAPIError as error:
                _log.error("%s waits for the database: %s", job, error.orig)
                await asyncio.sleep(_IDLE_S)


def _broken(message: str) -> list[Section]:
    return [Section(title=Comparison().name, content=Fault(message=message))]
