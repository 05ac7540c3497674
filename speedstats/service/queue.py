"""The stored jobs. Each method is one transaction."""

import asyncio
import dataclasses
import time
import zlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import msgspec
import sqlalchemy as sa

from speedstats.database.tables import jobs
from speedstats.pull_requests.message import Section
from speedstats.results.records import Fault, Result
from speedstats.service.jobs import Decision, Job

Answer = TypeVar("Answer")
_BATCH = 100
_COLUMNS = [jobs.c[field.name] for field in dataclasses.fields(Job)]
_AFRESH = {"is_owed": True, "failures": 0, "not_before": 0}


@dataclasses.dataclass(frozen=True)
class _Stored:
    title: str
    result: Result | None = None
    fault: Fault | None = None


class Bell(asyncio.Event):
    async def rung(self, within_s: float) -> None:
        # Before Python 3.12, wait_for loses a cancellation that comes together with the ring.
        timer = asyncio.get_running_loop().call_later(within_s, self.set)
        try:
            await self.wait()
        finally:
            timer.cancel()
        self.clear()


class Queue:
    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine
        # One thread, since writers that meet in SQLite sleep on each other.
        self._thread = ThreadPoolExecutor(1, "database")
        self.for_clerk, self.for_measurer = Bell(), Bell()

    async def add(self, job: Job) -> bool:
        """False if it is there already."""
        try:
            await self._run(lambda connection: connection.execute(jobs.insert(), _row(job)))
        except sa.exc.IntegrityError:
            return False
        self.for_clerk.set()
        return True

    async def owed(self) -> list[Job]:
        """Each pull request's oldest. Its events keep their order, but a post that must wait holds
        none of them back."""
        counts = (jobs.c.state == "new") | (jobs.c.not_before <= time.time())
        firsts = sa.select(sa.func.min(jobs.c.id)).where(jobs.c.is_owed == sa.true(), counts)
        is_first = jobs.c.id.in_(firsts.group_by(jobs.c.repo, jobs.c.number))
        return await self._jobs(_due().where(is_first).order_by(jobs.c.id).limit(_BATCH))

    async def next_to_measure(self) -> Job | None:
        """One that has been announced. A job that keeps being cut short goes behind the others."""
        ready = _due().where(jobs.c.state == "queued", ~jobs.c.is_owed)
        return next(iter(await self._jobs(ready.order_by(jobs.c.starts, jobs.c.id).limit(1))), None)

    async def of_pull(self, job: Job) -> list[Job]:
        """All that were heeded, oldest first."""
        is_heeded = jobs.c.state.not_in(["new", "ignored"])
        same = sa.select(*_COLUMNS).where(jobs.c.repo == job.repo, jobs.c.number == job.number)
        return await self._jobs(same.where(is_heeded).order_by(jobs.c.id))

    async def is_measured(self, job: Job) -> bool:
        """Whether its commit has a result, or is getting one, in any pull request."""
        same = sa.select(*_COLUMNS).where(jobs.c.sha == job.sha, jobs.c.repo == job.repo)
        return bool(await self._jobs(same.where(jobs.c.state.in_(["queued", "done"])).limit(1)))

    async def newest(self, count: int) -> list[Job]:
        return await self._jobs(sa.select(*_COLUMNS).order_by(jobs.c.id.desc()).limit(count))

    async def state_of(self, job: Job) -> str:
        query = sa.select(jobs.c.state).where(jobs.c.id == job.id)
        return str(await self._run(lambda connection: connection.scalar(query)))

    async def counts(self) -> dict[tuple[str, bool], int]:
        """By state, and whether they are owed."""
        keys = (jobs.c.state, jobs.c.is_owed)
        query = sa.select(*keys, sa.func.count()).group_by(*keys)
        rows = await self._run(lambda connection: connection.execute(query).all())
        return {(state, is_owed): count for state, is_owed, count in rows}

    async def ping(self) -> None:
        await self._run(lambda connection: connection.scalar(sa.select(jobs.c.id).limit(1)))

    async def settle(self, decision: Decision) -> None:
        job = decision.job
        decided = {n: getattr(job, n) for n in ("state", "sha", "note", "is_cleared", "is_owed")}

        def work(connection: sa.Connection) -> None:
            connection.execute(jobs.update().where(jobs.c.id == job.id).values(_AFRESH | decided))
            for each in decision.ended:
                # One with a result has nothing pending to take back.
                changes = _AFRESH | {"state": decision.ended_as, "is_owed": each.state != "done"}
                connection.execute(_update(each).values(changes))
            if decision.added:
                connection.execute(jobs.insert(), _row(decision.added) | _AFRESH)

        await self._run(work)
        self.for_measurer.set()

    async def change(self, job: Job, **changes: Any) -> None:
        """Unless its state has changed meanwhile."""
        await self._run(lambda connection: connection.execute(_update(job).values(changes)))
        self.for_measurer.set()

    async def postpone(self, job: Job, wait_s: float) -> None:
        await self.change(job, failures=job.failures + 1, not_before=time.time() + wait_s)

    async def finish(self, job: Job, sections: Sequence[Section]) -> None:
        packed = await asyncio.to_thread(_pack, sections)
        await self.change(job, state="done", sections=packed, **_AFRESH)
        self.for_clerk.set()

    async def sections(self, job: Job) -> list[Section]:
        query = sa.select(jobs.c.sections).where(jobs.c.id == job.id)
        packed = await self._run(lambda connection: connection.execute(query).scalar_one())
        return await asyncio.to_thread(_unpack, packed)

    async def _jobs(self, query: "sa.Select[Any]") -> list[Job]:
        rows = await self._run(lambda connection: connection.execute(query).mappings().all())
        return [Job(**row) for row in rows]

    async def _run(self, work: Callable[[sa.Connection], Answer]) -> Answer:
        def transaction() -> Answer:
            with self._engine.begin() as connection:
                return work(connection)

        return await asyncio.get_running_loop().run_in_executor(self._thread, transaction)


def _row(job: Job) -> dict[str, Any]:
    return {name: value for name, value in vars(job).items() if name != "id"}


def _due() -> "sa.Select[Any]":
    return sa.select(*_COLUMNS).where(jobs.c.not_before <= time.time())


def _update(job: Job) -> sa.Update:
    return jobs.update().where(jobs.c.id == job.id, jobs.c.state == job.state)


def _pack(sections: Sequence[Section]) -> bytes:
    stored = [
        _Stored(each.title, result=each.content)
        if isinstance(each.content, Result)
        else _Stored(each.title, fault=each.content)
        for each in sections
    ]
    return zlib.compress(msgspec.json.encode(stored))


def _unpack(packed: bytes) -> list[Section]:
    stored = msgspec.json.decode(zlib.decompress(packed), type=list[_Stored])
    return [Section(title=s.title, content=c) for s in stored if (c := s.result or s.fault)]
