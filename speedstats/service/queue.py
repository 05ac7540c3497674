"""The jobs in the database. Each method is one transaction."""

import asyncio
import dataclasses
import time
import zlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import msgspec
import sqlalchemy as sa

from speedstats.core.all_text import map_text
from speedstats.core.redaction import output_without_secrets, without_secrets
from speedstats.database.tables import jobs
from speedstats.pull_requests.message import Section
from speedstats.results.records import Fault, Result
from speedstats.results.redacting import redacted
from speedstats.service.jobs import Decision, Job

_BATCH = 100
_JOBS = sa.select(*(jobs.c[field.name] for field in dataclasses.fields(Job)))
_DISPATCH_NOW = {"is_owed": True, "failures": 0, "not_before": 0}
_PROBE = Job(key="", kind="run", repo="", number=0, sender="", sent_at=0, note=" " * 8192)
"""Its note needs pages of its own, so that it does not fit where a real job might not."""


@dataclasses.dataclass(frozen=True)
class _StoredSection:
    title: str
    result: Result | None = None
    fault: Fault | None = None


class Wakeup(asyncio.Event):
    async def wait_at_most(self, timeout_s: float) -> None:
        # Before Python 3.12, wait_for loses a cancellation that arrives together with the event.
        timer = asyncio.get_running_loop().call_later(timeout_s, self.set)
        try:
            await self.wait()
        finally:
            timer.cancel()
        self.clear()


class Queue:
    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine
        self._writable_until = 0.0
        # There is one thread, because concurrent writers in SQLite wait by sleeping.
        self._thread = ThreadPoolExecutor(1, "database")
        self.wake_dispatcher, self.wake_measurer = Wakeup(), Wakeup()

    async def add(self, job: Job) -> bool:
        """Store the job. Return False if it was stored already."""
        try:
            await self._execute(_insert(job))
        except sa.exc.IntegrityError:
            return False
        self.wake_dispatcher.set()
        return True

    async def check_writable(self) -> None:
        """Store a job and remove it in one transaction. A success holds for a second."""
        if time.monotonic() > self._writable_until:
            await self._execute(_insert(_PROBE).values(id=-1), jobs.delete().where(jobs.c.id == -1))
            self._writable_until = time.monotonic() + 1

    async def next_to_dispatch(self) -> list[Job]:
        """Return the oldest job of each pull request that needs triage or posting.

        Events keep their order, but a postponed post does not hold them back.
        """
        is_in_line = (jobs.c.state == "new") | _is_due()
        oldest = sa.select(sa.func.min(jobs.c.id)).where(jobs.c.is_owed == sa.true(), is_in_line)
        is_oldest = jobs.c.id.in_(oldest.group_by(jobs.c.repo, jobs.c.number))
        return await self._jobs(_JOBS.where(_is_due(), is_oldest).order_by(jobs.c.id).limit(_BATCH))

    async def next_to_measure(self) -> Job | None:
        """Return a job whose pending status is posted. Jobs that were interrupted go last."""
        ready = _JOBS.where(_is_due(), jobs.c.state == "queued", ~jobs.c.is_owed)
        return next(iter(await self._jobs(ready.order_by(jobs.c.starts, jobs.c.id).limit(1))), None)

    async def of_same_pull(self, job: Job) -> list[Job]:
        """Return the pull request's jobs that are neither new nor ignored, oldest first."""
        same = _JOBS.where(jobs.c.repo == job.repo, jobs.c.number == job.number)
        accepted = same.where(jobs.c.state.not_in(["new", "ignored"]))
        return await self._jobs(accepted.order_by(jobs.c.id))

    async def awaits_triage(self, job: Job) -> bool:
        """Return whether the push of the job's commit is stored already, and is still new."""
        same = _JOBS.filter_by(repo=job.repo, number=job.number, sha=job.sha, state="new")
        return bool(await self._jobs(same.where(jobs.c.kind.in_(["opened", "pushed", "missed"]))))

    async def is_commit_measured(self, job: Job) -> bool:
        """Return whether the job's commit has a result or is queued, in any pull request."""
        same = _JOBS.where(jobs.c.sha == job.sha, jobs.c.repo == job.repo)
        return bool(await self._jobs(same.where(jobs.c.state.in_(["queued", "done"])).limit(1)))

    async def is_queued(self, job: Job) -> bool:
        return bool(await self._jobs(_JOBS.where(jobs.c.id == job.id, jobs.c.state == "queued")))

    async def newest(self, count: int) -> list[Job]:
        return await self._jobs(_JOBS.order_by(jobs.c.id.desc()).limit(count))

    async def counts(self) -> dict[tuple[str, bool], int]:
        """Count the jobs by `state` and `is_owed`."""
        keys = (jobs.c.state, jobs.c.is_owed)
        rows = await self._execute(sa.select(*keys, sa.func.count()).group_by(*keys))
        return {(state, is_owed): count for state, is_owed, count in rows}

    async def apply(self, decision: Decision) -> None:
        job = decision.job
        decided = {n: getattr(job, n) for n in ("state", "sha", "note", "is_cleared", "is_owed")}
        updates = [jobs.update().where(jobs.c.id == job.id).values(_DISPATCH_NOW | decided)]
        for each in decision.ended:
            # A result stays as it was posted, and a skipped draft must not turn into an error.
            changes = {"state": decision.ended_as, "is_owed": each.state not in ("done", "draft")}
            updates.append(_update(each).values(_DISPATCH_NOW | changes))
        inserts = [_insert(decision.added).values(_DISPATCH_NOW)] if decision.added else []
        await self._execute(*updates, *inserts)
        self.wake_measurer.set()

    async def update(self, job: Job, **changes: Any) -> None:
        """Change the job, unless its state has changed since it was read."""
        await self._execute(_update(job).values(changes))
        self.wake_measurer.set()

    async def postpone(self, job: Job, wait_s: float) -> None:
        await self.update(job, failures=job.failures + 1, not_before=time.time() + wait_s)

    async def finish(self, job: Job, sections: Sequence[Section]) -> None:
        packed = await asyncio.to_thread(_pack, sections)
        await self.update(job, state="done", sections=packed, **_DISPATCH_NOW)
        self.wake_dispatcher.set()

    async def sections(self, job: Job) -> list[Section]:
        (row,) = await self._execute(sa.select(jobs.c.sections).where(jobs.c.id == job.id))
        return await asyncio.to_thread(_unpack, row.sections)

    async def _jobs(self, query: sa.Executable) -> list[Job]:
        return [Job(**row._asdict()) for row in await self._execute(query)]

    async def _execute(self, *statements: sa.Executable) -> Sequence[Any]:
        """Run the statements in one transaction, and return the rows of the last one."""

        def transaction() -> Sequence[Any]:
            with self._engine.begin() as connection:
                results = [connection.execute(statement) for statement in statements]
                return results[-1].all() if results[-1].returns_rows else []

        return await asyncio.wrap_future(self._thread.submit(transaction))


def _is_due() -> "sa.ColumnElement[bool]":
    return jobs.c.not_before <= time.time()


def _insert(job: Job) -> sa.Insert:
    return jobs.insert().values({name: value for name, value in vars(job).items() if name != "id"})


def _update(job: Job) -> sa.Update:
    return jobs.update().where(jobs.c.id == job.id, jobs.c.state == job.state)


def _pack(sections: Sequence[Section]) -> bytes:
    stored = [
        _StoredSection(each.title, result=each.content)
        if isinstance(each.content, Result)
        else _StoredSection(each.title, fault=each.content)
        for each in map(_masked, sections)
    ]
    return zlib.compress(msgspec.json.encode(stored))


def _unpack(packed: bytes) -> list[Section]:
    stored = msgspec.json.decode(zlib.decompress(packed), type=list[_StoredSection])
    contents = [(each.title, each.result or each.fault) for each in stored]
    return [_masked(Section(title=title, content=each)) for title, each in contents if each]


def _masked(section: Section) -> Section:
    """Sections are masked when they are read too, because the first release stored secrets."""
    title, content = without_secrets(section.title), section.content
    if isinstance(content, Result):
        return Section(title=title, content=redacted(content))
    return Section(title=title, content=map_text(content, output_without_secrets))
