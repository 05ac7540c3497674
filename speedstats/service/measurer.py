"""The loop that measures one job at a time, until it ends or is cancelled or superseded."""

import asyncio
import contextlib
import logging

import sqlalchemy as sa

from speedstats.core.errors import InputError
from speedstats.github.client import Refused, Unavailable
from speedstats.plan.config import Comparison
from speedstats.pull_requests.comment_wording import SERVICE_FAILED
from speedstats.pull_requests.message import Section
from speedstats.results.records import Fault
from speedstats.service import metrics
from speedstats.service.cancellation import defer_cancellation
from speedstats.service.forge import Forge
from speedstats.service.history_service import HistoryService
from speedstats.service.jobs import Job
from speedstats.service.mirror import FetchFailed
from speedstats.service.queue import Queue
from speedstats.service.runner import Runner

_IDLE_S = 1
_WATCH_INTERVAL_S = 30
_FETCH_TRIES = 4
_log = logging.getLogger(__name__)


class Measurer:
    def __init__(self, queue: Queue, forge: Forge, runner: Runner, history: HistoryService) -> None:
        self._queue, self._forge, self._runner, self._history = queue, forge, runner, history

    async def step(self) -> None:
        """Measure one job, or wait for one."""
        if not (job := await self._queue.next_to_measure()):
            await self._queue.wake_measurer.wait_at_most(_IDLE_S)
            return
        await self._queue.update(job, starts=job.starts + 1)
        _log.info("%s is being measured", job)
        tasks = [asyncio.create_task(each) for each in (self._measure(job), self._watch(job))]
        try:
            with metrics.MEASURING.track_inprogress(), metrics.MEASURED.time():
                done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                task.cancel()
            await defer_cancellation(asyncio.wait(tasks))
        for task in done:
            task.result()

    async def _watch(self, job: Job) -> None:
        """Return as soon as the job is no longer queued."""
        while True:
            await self._queue.wake_measurer.wait_at_most(_WATCH_INTERVAL_S)
            with contextlib.suppress(sa.exc.DBAPIError):
                if not await self._queue.is_queued(job):
                    return

    async def _measure(self, job: Job) -> None:
        try:
            sections = await self._runner.run(job, await self._forge.repo(job.repo))
        except Unavailable as error:
            if not isinstance(error, FetchFailed) or job.failures < _FETCH_TRIES:
                wait_s = self._forge.back_off(str(job), job.failures, error)
                await self._queue.postpone(job, wait_s)
                return
            sections = _fault_sections(str(error))
        except (InputError, Refused) as error:
            sections = _fault_sections(str(error))
        except Exception:
            _log.exception("%s could not be measured", job)
            sections = _fault_sections(SERVICE_FAILED)
        await self._store(job, sections)

    async def _store(self, job: Job, sections: list[Section]) -> None:
        """A result is expensive, so it stays in memory until the database is available."""
        while True:
            try:
                await self._history.add_results(job, sections)
                return await self._queue.finish(job, sections)
            except sa.exc.DBAPIError as error:
                _log.error("%s waits for the database: %s", job, error.orig)
                await asyncio.sleep(_IDLE_S)


def _fault_sections(message: str) -> list[Section]:
    return [Section(title=Comparison().name, content=Fault(message=message))]
